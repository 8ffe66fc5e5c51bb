"""One fold of the multitask study."""

import json
from typing import Any

import numpy as np

from gambench.additive.explanation import explain
from gambench.benchmark.json_files import FORMAT
from gambench.benchmark.record import Predictions
from gambench.benchmark.trainer import Trainer
from gambench.core.files import write_text
from gambench.data.splits import Fold
from gambench.errors import InputError


def compare_tasks(trainer: Trainer, column: str, n_subnets: int) -> list[dict[str, Any]]:
    """Each method's scores on all test rows, and on those of each task. It saves shapes.json."""
    fold, kind = trainer.fold, "Regressor" if trainer.classes is None else "Classifier"
    path = f"gambench.estimators.multitask.MultitaskNAM{kind}"
    estimator = trainer.build(path, task_column=column, n_subnets=n_subnets)
    fits = {"multitask": trainer.fit(fold, estimator), "pooled": trainer.fit(fold)}
    predicted = {m: trainer.predict(fits[m], fold.test).predicted for m in ("pooled", "multitask")}

    codes = estimator.schema_.columns[-1].encode(trainer.dataset.X[column])
    parts = {
        task: Fold(*(rows[codes[rows] == code] for rows in vars(fold).values()))
        for code, task in enumerate(estimator.tasks_)
    }
    predicted["separate"] = np.empty_like(predicted["pooled"])
    for task, rows in parts.items():
        if not all(map(len, vars(rows).values())):
            raise InputError(f"Task {task!r} has too few rows to train, validate and test on.")
        alone = trainer.predict(trainer.fit(rows), rows.test)
        predicted["separate"][np.isin(fold.test, rows.test)] = alone.predicted

    by_task = estimator.to_additive_by_task()
    shapes = {
        "format": FORMAT,
        "pooled": explain(fits["pooled"].estimator.to_additive()).to_plain(),
        "by_task": {task: explain(model).to_plain() for task, model in by_task.items()},
    }
    write_text(trainer.folder / "shapes.json", json.dumps(shapes))

    def score(method: str, task: str | None, rows: Fold) -> dict[str, Any]:
        own = predicted[method][np.isin(fold.test, rows.test)]
        metrics = trainer.score(Predictions(rows.test, trainer.y[rows.test], own))
        labels = {"method": method, "task": task, "labelled_rows": len(rows.whole_train)}
        return labels | {"metrics": metrics}

    return [score(method, *part) for method in predicted for part in [(None, fold), *parts.items()]]
