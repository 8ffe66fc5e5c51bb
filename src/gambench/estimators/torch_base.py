"""What the estimators that train with torch share: the device, the threads and the target."""

from typing import Any

import torch
from threadpoolctl import threadpool_limits

from gambench.core.rows import Rows
from gambench.core.training_data import TrainingData
from gambench.errors import InputError
from gambench.estimators.base import TabularEstimator
from gambench.estimators.parameters import parameters
from gambench.estimators.settings import check_settings
from gambench.nn.runtime import Runtime, cpu_threads, resolve_device


@parameters
class TorchEstimator(TabularEstimator):
    """A subclass writes `_solve`, which calls a solver and keeps its result on the CPU.

    Parameters
    ----------
    device : str
        "cpu", "cuda", "cuda:1" and so on, or "auto" for a GPU where one works. A named GPU that
        does not work is an error. The fitted model is always on the CPU.
    verbose : "auto" or bool
        Whether to show a progress bar. "auto" does so on a terminal, once a fit has taken two
        seconds.

    Attributes
    ----------
    settings_ : dict
        The parameters as they were used.
    n_steps_ : int
        The number of steps that were taken.
    """

    device: str = "auto"
    verbose: bool | str = "auto"

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        """The checked parameters, with a value for any that was left to depend on others."""
        settings = self.get_params(deep=False)
        check_settings(settings)
        return settings

    def _resolve_device(self) -> torch.device:
        return resolve_device(str(self.device))

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        device = self._resolve_device()
        self.settings_ = self._settings()
        runtime = Runtime(device, self._threads(), self._rng(), type(self).__name__, self.verbose)
        data = TrainingData(
            self.schema_, self.loss_, self._classes(), rows, validation, self.min_count
        )
        # NumPy's own threads would only spin against torch's.
        with cpu_threads(runtime.threads), threadpool_limits(1, "blas"), torch.enable_grad():
            try:
                self._solve(data.prepared(), runtime)
            except torch.OutOfMemoryError as error:
                raise InputError(
                    f"This fit needs more memory than {device} has. Pass device='cpu'. {error}"
                ) from error
        self.device_ = device.type
