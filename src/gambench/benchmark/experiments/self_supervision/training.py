"""One fold of the self-supervision study, for one method."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from gambench.benchmark.trainer import Trainer
from gambench.data.splits import Fold
from gambench.errors import InputError


def labelled(fold: Fold, strata: np.ndarray, share: float, seed: int) -> Fold:
    """That share of each stratum, rounded up, of the training rows and of the validation rows.

    Under one seed, a larger share holds every row of a smaller one.
    """
    rng = np.random.default_rng(seed)

    def part(rows: np.ndarray) -> np.ndarray:
        rows = rng.permutation(rows)
        by_stratum = (rows[strata[rows] == stratum] for stratum in np.unique(strata[rows]))
        chosen = [own[: int(np.ceil(share * len(own)))] for own in by_stratum]
        return np.sort(np.concatenate(chosen))

    return Fold(part(fold.train), part(fold.validation), fold.test)


def pretrain_and_fine_tune(
    trainer: Trainer,
    shares: Sequence[float],
    rates: Sequence[float],
    fine_tuning: Mapping[str, Any],
) -> list[dict[str, Any]]:
    """A score for each share. Its `tried` has each rate with its validation error, best first."""
    dataset, unlabelled = trainer.dataset, trainer.fold.whole_train
    groups = None if dataset.groups is None else dataset.groups.iloc[unlabelled]
    # Built now, so that a misspelt setting does not wait for hours of pre-training.
    trainer.build(**fine_tuning)
    model = trainer.build().pretrain(dataset.X.iloc[unlabelled], groups=groups)
    model.set_params(**fine_tuning)
    scores = []
    for share in shares:
        rows, score = _with_share(trainer, "pretrained", share)
        fits = {r: trainer.fit(rows, copy(model).set_params(fine_tuning_rate=r)) for r in rates}
        errors = {r: min(seen.error for seen in f.estimator.history_) for r, f in fits.items()}
        tried = sorted(errors.items(), key=lambda item: item[1])
        # Only the rate that did best on the labelled validation rows meets the test rows.
        best = tried[0][0]
        metrics = trainer.score(trainer.predict(fits[best], rows.test))
        scores.append(score | {"fine_tuning_rate": best, "tried": tried, "metrics": metrics})
    return scores


def baseline(trainer: Trainer, shares: Sequence[float]) -> list[dict[str, Any]]:
    """A score for each share, from the labelled rows alone."""
    scores = []
    for share in shares:
        rows, score = _with_share(trainer, trainer.job.model, share)
        try:
            score["metrics"] = trainer.score(trainer.predict(trainer.fit(rows), rows.test))
        except InputError as error:
            if share == shares[-1]:
                raise
            # A few dozen rows can be too few for a method, which is a finding and no fault.
            score |= {"metrics": {}, "refusal": str(error)}
        scores.append(score)
    return scores


def _with_share(trainer: Trainer, method: str, share: float) -> tuple[Fold, dict[str, Any]]:
    """The labelled rows, and the labels of their score."""
    strata = np.zeros(len(trainer.y)) if trainer.classes is None else trainer.y
    rows = labelled(trainer.fold, strata, share, trainer.job.seed)
    return rows, {"method": method, "share": share, "labelled_rows": len(rows.whole_train)}
