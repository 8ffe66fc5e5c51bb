"""What a solver is given: encoded rows, a loss, and the scale on which it sees the target."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gambench.core.folds import hold_out
from gambench.core.losses import Loss
from gambench.core.outliers import outlier_limits
from gambench.core.rows import Rows
from gambench.core.schema import Schema


@dataclass(frozen=True)
class TrainingData:
    """The rows keep the target's own units. A model's score is `centre + scale * ` a solver's."""

    schema: Schema
    loss: Loss
    classes: np.ndarray | None
    rows: Rows
    validation: Rows | None
    min_count: int
    centre: float = 0.0
    scale: float = 1.0
    #: The mean squared error that clipping the outliers hides from training.
    clipped_error: float = 0.0

    def prepared(self) -> Self:
        """With outliers clipped and the target's scale set, as far as the loss asks for those."""
        data = self._clipped() if self.loss.clips_outliers else self
        return data._standardised() if self.loss.standardises_target else data

    def standard(self, y: np.ndarray) -> np.ndarray:
        """The target as the solver sees it."""
        return (y - self.centre) / self.scale

    def base_scores(self, rows: Rows) -> np.ndarray:
        """The solver's best constant scores for `rows`, `(n_outputs,)`."""
        if self.loss.standardises_target:
            return np.zeros(1)
        return np.atleast_1d(self.loss.best_constant(rows.y, rows.weight))

    def split(self, rng: np.random.Generator) -> tuple[Rows, Rows]:
        """The rows to train on, and those that decide when to stop."""
        if self.validation is None:
            return hold_out(self.rows, rng)
        return self.rows, self.validation

    def _standardised(self) -> Self:
        y, weight = self.rows.y, self.rows.weight
        centre, scale = np.ravel(self.loss.best_constant(y, weight))[0], 1.0
        # Dividing by the largest first keeps the squares of huge targets finite.
        if largest := np.abs(y - centre).max():
            scale = largest * np.sqrt(np.average(((y - centre) / largest) ** 2, weights=weight))
        return replace(self, centre=centre, scale=scale)

    def _clipped(self) -> Self:
        """Targets cut to their limits, and then all shifted so that the mean stays what it was.

        A row whose inputs are far out too is left alone, as those may well explain its target.
        """
        rows, validation = self.rows, self.validation
        low, high = outlier_limits(rows.y, None, self.min_count)
        if low <= rows.y.min() and rows.y.max() <= high:
            return self
        present = (column[~np.isnan(column)] for column in rows.X.T)
        limits = [outlier_limits(own, None, self.min_count, 1.0) for own in present]
        least, most = np.reshape(limits, (-1, 2)).T

        def cut(part: Rows) -> np.ndarray:
            explained = ((least > part.X) | (most < part.X)).any(axis=1)
            return np.where(explained, part.y, part.y.clip(low, high))

        excess = np.average(rows.y - cut(rows), weights=rows.weight)
        judges = validation or rows
        return replace(
            self,
            rows=replace(rows, y=cut(rows) + excess),
            validation=validation and replace(validation, y=cut(validation) + excess),
            clipped_error=np.average((judges.y - cut(judges) - excess) ** 2, weights=judges.weight),
        )
