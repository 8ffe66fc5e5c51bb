"""The multitask study: one NAM for all rows, one for each task, and the multitask NAM."""

from pathlib import Path

import numpy as np

from gambench.additive.explanation import explain
from gambench.benchmark import record
from gambench.benchmark.studies.outcomes import MULTITASK, POOLED, SEPARATE, SHAPES, Score, Shapes
from gambench.benchmark.studies.workbench import Workbench, sizes
from gambench.data.splits import Fold
from gambench.errors import InputError


def compare_tasks(bench: Workbench, folder: Path, column: str, n_subnets: int) -> list[Score]:
    """Each method's scores on all test rows, and on those of each task."""
    fold, cell = bench.fold, bench.cell
    kind = "Regressor" if bench.classes is None else "Classifier"
    estimator = bench.build(
        estimator=f"gambench.estimators.multitask.MultitaskNAM{kind}",
        settings=cell.settings | {"task_column": column, "n_subnets": n_subnets},
    )
    multitask = bench.fit(estimator, fold)
    pooled = bench.fit(bench.build(), fold)
    predicted = {
        POOLED: bench.predict(pooled, fold.test),
        MULTITASK: bench.predict(multitask, fold.test),
    }

    codes = estimator.schema_.columns[-1].encode(bench.dataset.X[column])
    parts = {
        task: Fold(*(rows[codes[rows] == code] for rows in vars(fold).values()))
        for code, task in enumerate(estimator.tasks_)
    }
    predicted[SEPARATE] = np.empty_like(predicted[POOLED])
    for task, rows in parts.items():
        if not all(sizes(rows).values()):
            raise InputError(f"Task {task!r} has too few rows to train, validate and test on.")
        alone = bench.fit(bench.build(), rows)
        predicted[SEPARATE][np.isin(fold.test, rows.test)] = bench.predict(alone, rows.test)

    shapes = Shapes(
        explain(pooled.estimator.to_additive()).to_plain(),
        {task: explain(own).to_plain() for task, own in estimator.to_additive_by_task().items()},
    )
    record.save(shapes, folder / SHAPES)
    subsets = [(None, fold), *parts.items()]
    return [
        Score(
            method,
            sizes(rows),
            bench.metrics(rows.test, own[np.isin(fold.test, rows.test)]),
            task=task,
        )
        for method, own in predicted.items()
        for task, rows in subsets
    ]
