"""Results folders made from known numbers, with no training."""

import numpy as np
import pytest

from gambench.additive import AdditiveModel, Axis, Term
from gambench.benchmark import json_files, record
from gambench.benchmark.run import DatasetInfo, Failure, ModelInfo, Run
from gambench.core.links import Identity, Logit, Softmax
from gambench.core.schema import Column, Schema

MODELS = (
    ModelInfo("fast", "Fast", "GAM", "Not in the paper."),
    ModelInfo("ebm", "EBM", "GAM", ""),
    ModelInfo("linear", "Linear", "GAM", ""),
    ModelInfo("ebm_ga2m", "EBM-GA2M", "GA2M", ""),
    ModelInfo("rf", "Forest", "full", ""),
)
CLASSES = {"regression": (), "binary": ("no", "yes"), "multiclass": ("a", "b", "c")}
LINKS = {"regression": Identity(), "binary": Logit(), "multiclass": Softmax()}


class Folder:
    """Call `plan`, then `finish` or `fail` for each fold."""

    def __init__(self, root):
        self.root = root

    def plan(self, tasks, folds=2, models=MODELS, label=None):
        self.tasks, self.folds, self.models = tasks, range(folds), models
        datasets = tuple(
            DatasetInfo(
                name,
                label or name.title(),
                task,
                label or "target",
                "rmse" if task == "regression" else "auc",
                tuple(self.folds),
                label or "",
                {model.name: "key" for model in models},
            )
            for name, task in tasks.items()
        )
        run = Run("quick", "Quick", True, ("Short schedules.",), models, datasets)
        json_files.save(run, self.root / record.RUN)
        return self

    def finish(self, dataset, model, fold, score, additive=None, seconds=1.0, settings=None):
        task, cell = self.tasks[dataset], record.job_folder(self.root, dataset, model, fold)
        rng, classes = np.random.default_rng(fold), CLASSES[task]
        if classes:
            y, predicted = (
                rng.integers(len(classes), size=60),
                rng.dirichlet([1] * len(classes), 60),
            )
        else:
            y, predicted = rng.normal(size=(2, 60))
        parts = {"test": record.Predictions(np.arange(60), y, predicted)}
        record.save_predictions(parts, cell / record.PREDICTIONS)
        if additive:
            additive.save(cell / record.MODEL)
        of_classes = {"log_loss": 0.5, "calibration_error": 0.1, "accuracy": 0.7}
        metrics = of_classes if classes else {"mae": 0.5, "r2": 0.7}
        if score is not None:
            metrics["auc" if classes else "rmse"] = score
        content = record.Record(
            dataset=dataset,
            model=model,
            fold=fold,
            key="key",
            estimator="package.Estimator",
            settings=settings or {"depth": 3},
            seed=fold,
            threads=1,
            data_sha256="ab" * 32,
            versions={"numpy": "9.8.7"},
            device="cpu",
            fit_seconds=seconds,
            peak_mb=200.0,
            classes=classes,
            rows={"train": 240, "test": 60},
            metrics=metrics,
            validation_metrics={},
            additive=bool(additive),
        )
        json_files.save(content, cell / record.RECORD)

    def fail(self, dataset, model, fold, reason):
        cell = record.job_folder(self.root, dataset, model, fold)
        (cell / record.RECORD).unlink(missing_ok=True)
        json_files.save(Failure(dataset, model, fold, "key", reason), cell / record.FAILURE)

    def read(self):
        return record.read_results(self.root)

    @staticmethod
    def random_model(columns, task, seed, pairs=()):
        """Column `i` has a main effect of about 1 / (i + 1), so importance follows position."""
        rng, classes = np.random.default_rng(seed), CLASSES[task]
        n_outputs = 3 if task == "multiclass" else 1
        axes = [
            Axis(i, groups=np.arange(len(column.categories)))
            if column.categories
            else Axis(i, edges=np.arange(1.0, 10) * (4e7 if column.kind == "date" else 1))
            for i, column in enumerate(columns)
        ]
        terms = []
        for i, axis in enumerate(axes):
            signs = (-1.0) ** np.add.outer(np.arange(axis.n_slots), np.arange(n_outputs))
            scores = signs * rng.normal(1, 0.001, signs.shape) / (i + 1)
            terms.append(Term((axis,), scores, np.full(axis.n_slots, 100 / axis.n_slots)))
        for a, b in pairs:
            shape = (axes[a].n_slots, axes[b].n_slots)
            scores = rng.normal(0, 1e-3, (*shape, n_outputs))
            terms.append(Term((axes[a], axes[b]), scores, np.full(shape, 100 / np.prod(shape))))
        schema = Schema(tuple(column.name for column in columns), tuple(columns), {})
        return AdditiveModel(schema, LINKS[task], classes or None, np.zeros(n_outputs), terms)

    def fill(self, columns, pairs=(), settings=None):
        for dataset, task in self.tasks.items():
            for number, model in enumerate(self.models):
                for fold in self.folds:
                    own_pairs = pairs if model.group == "GA2M" else ()
                    additive = self.random_model(columns, task, 10 * number + fold, own_pairs)
                    score = 0.7 + 0.02 * number + 0.01 * fold
                    kept = None if model.group == "full" else additive
                    self.finish(dataset, model.name, fold, score, kept, 3.0**number, settings)
        return self


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("results"))


@pytest.fixture(scope="session")
def mixed_columns():
    return [
        Column("dose", "number"),
        Column("seen on", "date"),
        Column("town", "category", tuple(f"town {chr(97 + i)}" for i in range(20))),
    ]
