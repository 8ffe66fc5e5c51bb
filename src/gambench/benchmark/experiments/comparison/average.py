"""The cell of a model average, which reads other cells' predictions and trains nothing."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gambench.averaging.weights import model_weights
from gambench.benchmark import record
from gambench.benchmark.job import Job
from gambench.benchmark.record import Part, Predictions, Record
from gambench.benchmark.trainer import Trainer
from gambench.errors import InputError


def run_average(job: Job, trainer: Trainer) -> Record:
    """A member without its record is left out."""
    root, method = trainer.root, trainer.build().method
    found = (record.read_record(root, job.dataset, m, job.fold, k) for m, k in job.needs.items())
    members = [member for member in found if isinstance(member, Record)]
    if not members:
        raise InputError("Every model that it averages failed.")

    held, predicted = _stack(root, members, "validation")
    weights = model_weights(predicted, held.y, method, trainer.weights(held.rows))
    # Only now that the weights are fixed is anything about the test rows read.
    test, predicted = _stack(root, members, "test")
    mean = np.tensordot(weights, predicted, axes=1)
    if mean.ndim == 2:
        mean /= mean.sum(axis=1, keepdims=True)  # The members were saved in single precision.
    test = replace(test, predicted=mean)

    record.save_predictions({"test": test}, trainer.folder / record.PREDICTIONS)
    return trainer.record(
        settings={"method": method, "estimators": list(job.needs)},
        fit_seconds=sum(member.fit_seconds for member in members),
        peak_mb=max(member.peak_mb for member in members),
        rows={"train": 0, "validation": len(held.rows), "test": len(test.rows)},
        metrics=trainer.score(test),
        weights={member.model: float(w) for member, w in zip(members, weights, strict=True)},
    )


def _stack(root: Path, members: list[Record], part: Part) -> tuple[Predictions, np.ndarray]:
    """The first member's predictions, for their rows, and everyone's along a new first axis."""
    found: list[Predictions] = []
    for member in members:
        folder = record.job_folder(root, member.dataset, member.model, member.fold)
        own = record.load_predictions(folder / record.PREDICTIONS, part)
        if own is None or (found and not np.array_equal(own.rows, found[0].rows)):
            raise InputError(f"{folder} holds other {part} rows. Delete it and run again.")
        found.append(own)
    return found[0], np.array([own.predicted for own in found], dtype=np.float64)
