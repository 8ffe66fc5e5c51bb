"""The paper's algorithm, for NODE, NODE-GAM and NODE-GA2M alike."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import torch

from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.errors import InputError
from gambench.estimators.network import NetworkEstimator
from gambench.estimators.neural import generator
from gambench.estimators.normal_scores import NormalScores
from gambench.estimators.settings import check_settings
from gambench.nn.node import Architecture, TreeStack
from gambench.nn.step import Batch
from gambench.nn.training import Schedule

_START_ROWS = 1024
# The compiled kernels grow with the leaves of a tree, and past this take minutes to build.
_MOST_COMPILED_LEAVES = 256


class PaperEstimator(NetworkEstimator):
    def _train_trees(
        self,
        build: Callable[..., TreeStack],
        settings: Mapping[str, Any],
        rows: Rows,
        validation: Rows | None,
        device: torch.device,
    ) -> None:
        """`build` makes the network, and `settings` has every field of its shape and schedule."""
        settings, shape, schedule = self._checked(settings, rows)
        rng = self._rng()
        rows, validation = self._split(rows, validation, rng)
        self.inputs_ = NormalScores(self.schema_, rows, self.task_, settings["quantile_noise"], rng)
        train, held_out = (self._batch(self.inputs_(r.X), r, device) for r in (rows, validation))

        network = build(len(train.x), self.n_outputs_, shape, rng=generator(rng)).to(device)
        network.generator = generator(rng, device)
        network.bias.detach().copy_(self._base_scores(rows))
        network.start(train.x[:, torch.from_numpy(rng.permutation(len(rows))[:_START_ROWS])].T)
        compiled = wants_compiling(settings["compile"], network, schedule, train)
        self._descend(network, train, held_out, schedule, compiled)
        self.network_ = network
        head_dropout = shape.head_dropout if shape.head == "linear" else 0.0
        self.settings_ = {**settings, "head_dropout": head_dropout, "compile": compiled}

    def _checked(
        self, settings: Mapping[str, Any], rows: Rows
    ) -> tuple[dict[str, Any], Architecture, Schedule]:
        """The settings that are not None, and the shape and the schedule among them."""
        settings = {name: value for name, value in settings.items() if value is not None}
        check_settings(settings)
        if settings["head"] == "mean" and settings.get("head_dropout"):
            raise InputError("head='mean' has no weights to drop. Leave head_dropout out.")
        shape = Architecture(**_fields_of(Architecture, settings))
        require_memory(
            _bytes_needed(shape, self.n_outputs_, rows.X.size),
            f"A network of {shape.n_layers} x {shape.n_trees:,} trees on {len(rows):,} rows",
            "Use fewer trees or fewer rows.",
        )
        return settings, shape, Schedule(**_fields_of(Schedule, settings))


def wants_compiling(
    choice: bool | str, network: TreeStack, schedule: Schedule, data: Batch
) -> bool:
    if choice == "auto":
        return data.x.is_cpu and _repays_compiling(network, schedule, len(data.y))
    return bool(choice)


def _fields_of(kind: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: settings[field.name] for field in fields(kind) if field.name in settings}


def _bytes_needed(shape: Architecture, n_outputs: int, n_cells: int) -> float:
    """Copies of the table, and of the links between layers, which grow as the trees squared."""
    outputs = shape.n_trees * (n_outputs + shape.extra_outputs)
    links = shape.n_trees * outputs * shape.n_layers * (shape.n_layers - 1) / 2
    leaves = shape.n_layers * outputs * 2**shape.depth
    return 24 * n_cells + 48 * (links + leaves)


def _repays_compiling(network: TreeStack, schedule: Schedule, n_rows: int) -> bool:
    """From sizes alone, not from a clock, so that a seed always gives the same model."""
    shape = network.shape
    leaves = network.n_tree_outputs * 2**shape.depth
    steps = min(schedule.max_steps, schedule.anneal_steps + 2 * schedule.patience_steps)
    visits = steps * min(schedule.batch_size, n_rows) * shape.n_layers * shape.n_trees
    seconds_saved = 1e-9 * visits * (0.5 * leaves + 2 * shape.depth)
    return leaves <= _MOST_COMPILED_LEAVES and seconds_saved > 20 + 0.5 * leaves
