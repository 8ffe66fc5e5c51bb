"""What the torch estimators share: the device, the progress bar, and fitting a network."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gambench.additive import AdditiveModel
from gambench.core.folds import hold_out
from gambench.core.rows import Rows, with_outliers_pulled_in
from gambench.errors import InputError
from gambench.estimators.base import TabularEstimator
from gambench.nn.losses import row_losses
from gambench.nn.network import Network
from gambench.nn.runtime import cpu_threads, resolve_device
from gambench.nn.step import Batch
from gambench.nn.training import Schedule, Trainer, predict

VALIDATION_SHARE = 0.2
_QUIET_SECONDS = 2


class TorchEstimator(TabularEstimator):
    """Subclasses write `_train`. What it leaves behind must be on the CPU."""

    device: str
    verbose: bool | str
    #: The mean squared error that pulling in the outliers hides from training.
    _error_of_outliers = 0.0

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        raise NotImplementedError

    def _resolve_device(self) -> torch.device:
        return resolve_device(str(self.device))

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        device = self._resolve_device()
        self.target_centre_, self.target_scale_ = 0.0, 1.0
        if self.task_ == "regression":
            given = validation or rows
            rows, validation = with_outliers_pulled_in(rows, validation, self.min_count)
            cut = given.y - (validation or rows).y
            self._error_of_outliers = np.average(cut**2, weights=given.weight)
            self.target_centre_ = np.average(rows.y, weights=rows.weight)
            offsets = rows.y - self.target_centre_
            if largest := np.abs(offsets).max():
                squares = (offsets / largest) ** 2
                self.target_scale_ = largest * np.sqrt(np.average(squares, weights=rows.weight))
        # NumPy's own threads would only spin against torch's.
        with cpu_threads(self._threads()), threadpool_limits(1, "blas"), torch.enable_grad():
            try:
                self._train(rows, validation, device)
            except torch.OutOfMemoryError as error:
                raise InputError(
                    f"This fit needs more memory than {device} has. Pass device='cpu'. {error}"
                ) from error
        self.device_ = device.type

    def _standard_target(self, y: np.ndarray, device: torch.device) -> torch.Tensor:
        return as_tensor((y - self.target_centre_) / self.target_scale_, device)

    def _progress(self, total: int | None) -> tqdm:
        """By default a bar only on a terminal, and only once the fit has proved long."""
        automatic = self.verbose == "auto"
        return tqdm(
            desc=type(self).__name__,
            total=total,
            unit="step",
            disable=None if automatic else not self.verbose,
            delay=_QUIET_SECONDS * automatic,
            leave=False,
        )

    def _split(
        self, rows: Rows, validation: Rows | None, rng: np.random.Generator
    ) -> tuple[Rows, Rows]:
        if validation is None:
            return hold_out(rows, VALIDATION_SHARE, rng)
        return rows, validation

    def _batch(self, inputs: np.ndarray, rows: Rows, device: torch.device) -> Batch:
        weight = as_tensor(rows.weight / rows.weight.mean(), device)
        return Batch(as_tensor(inputs, device), self._standard_target(rows.y, device), weight[None])

    def _base_scores(self, rows: Rows) -> torch.Tensor:
        """The best constant score for each output."""
        if self.task_ == "regression":
            return torch.zeros(1, dtype=torch.float64)
        weight = rows.weight / rows.weight.mean()
        odds = np.log(np.bincount(rows.y, weight, max(2, self.n_outputs_)) + 0.5)
        return torch.tensor(np.diff(odds) if self.task_ == "binary" else odds - odds.mean())

    def _constant_model(self, rows: Rows) -> AdditiveModel:
        """For a table in which no column is of use."""
        intercept = self.target_centre_ + self._base_scores(rows).numpy()
        return AdditiveModel(self.schema_, self.loss_.link, self._classes(), intercept, [])

    def _descend(
        self, network: Network, train: Batch, validation: Batch, schedule: Schedule, compiled: bool
    ) -> None:
        """Train to the best validation error, then move the network to the CPU."""
        graphed = compiled and train.x.is_cuda
        trainer = Trainer(network, train, self.task_, schedule, compiled=compiled, graphed=graphed)
        with self._progress(schedule.max_steps) as bar:
            self.history_ = trainer.run(
                self._error_of(network, validation),
                lambda seen: bar.update(seen.step - bar.n),
                validation,
            )
        self.n_steps_ = trainer.steps
        network.generator = None
        # In float32, a row's score would depend a little on the rows around it.
        network.to("cpu", torch.float64)

    def _error_of(self, network: Network, validation: Batch) -> Callable[[], float]:
        """As in the paper: one less the AUC for two classes, and otherwise the loss."""
        y, weight = validation.y.cpu().numpy(), validation.weight[0].cpu().numpy()
        by_auc = self.task_ == "binary" and y.min() < y.max()

        def error() -> float:
            scores = predict(network, validation.x).mean(0, keepdim=True)
            loss = (row_losses(scores, validation.y, self.task_) * validation.weight).mean().item()
            if not (by_auc and np.isfinite(loss)):
                return loss
            # The loss settles ties, which a perfect ranking of few rows would make at once.
            return (
                1 - roc_auc_score(y, scores[0, 0].cpu().numpy(), sample_weight=weight) + 1e-6 * loss
            )

        return error


def as_tensor(values: np.ndarray, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(device)


def generator(rng: np.random.Generator, device: torch.device | str = "cpu") -> torch.Generator:
    """A fit draws from its own generators, so that two at once do not disturb each other."""
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))
