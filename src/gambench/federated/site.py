"""One site: the only object that holds rows. All that leaves it is what `answer` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gambench.core.folds import VALIDATION_SHARE, hold_out
from gambench.core.rows import Rows
from gambench.core.schema import MIN_COUNT
from gambench.errors import InputError
from gambench.estimators.settings import check_settings, whole
from gambench.federated.encoding import Encoding
from gambench.federated.messages import FederatedSettings, Message, Verb
from gambench.federated.rounds import run_rounds
from gambench.federated.summary import summarise

if TYPE_CHECKING:
    from gambench.data import Dataset
    from gambench.federated.local_training import LocalTrainer


@dataclass(frozen=True)
class SiteRows:
    """Rows in the user's terms. Weights are above zero."""

    X: pd.DataFrame
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None = None

    def take(self, chosen: np.ndarray) -> "SiteRows":
        groups = None if self.groups is None else self.groups[chosen]
        return SiteRows(self.X.iloc[chosen], self.y[chosen], self.weight[chosen], groups)


class Site:
    """Without `validation`, a fifth of the table's rows validates.

    A reply depends only on the rows and the request, so each may come from a new process.
    """

    def __init__(
        self,
        table: SiteRows,
        regression: bool,
        validation: SiteRows | None = None,
        min_count: int = MIN_COUNT,
    ) -> None:
        check_settings({"min_count": min_count}, {"min_count": whole(3)})
        self._table, self._validation = table, validation
        self._regression, self._min_count = regression, min_count
        self._prepared: tuple[Message, LocalTrainer] | None = None

    @classmethod
    def holding(cls, rows: "Dataset", min_count: int) -> "Site":
        """A hospital's table, as its file gave it."""
        weight = np.ones(len(rows.y)) if rows.weights is None else rows.weights.to_numpy()
        groups = None if rows.groups is None else rows.groups.to_numpy()
        table = SiteRows(rows.X, rows.y.to_numpy(), weight, groups).take(weight > 0)
        return cls(table, rows.task == "regression", min_count=min_count)

    def require_enough_rows(self, name: str) -> None:
        """The counts of a very small site would spell out its rows."""
        groups = self._table.groups
        size = len(self._table.y if groups is None else pd.unique(groups))
        if size < self._min_count:
            raise InputError(
                f"Site {name!r} has {size} {'row' if groups is None else 'group'}(s), and needs "
                f"{self._min_count} to hide each among others. Merge it with another site, or "
                "leave it out."
            )

    def answer(self, verb: Verb, request: Message) -> Message:
        return {
            "describe": self._describe,
            "count": self._count,
            "update": self._update,
            "train_alone": self._train_alone,
        }[verb](request)

    def _describe(self, request: Message) -> Message:
        table = self._table
        columns = {
            name: summarise(table.X[name], table.groups, self._min_count, **request)
            for name in table.X.columns
        }
        return {"columns": columns, "target": self._target()}

    def _target(self) -> Message:
        y, weight = self._table.y, self._table.weight
        size = {"rows": len(y), "weight": float(weight.sum())}
        if self._regression:
            mean = float(np.average(y, weights=weight))
            variance = float(np.average((y - mean) ** 2, weights=weight))
            return size | {"mean": mean, "variance": variance}
        codes, classes = pd.factorize(y, sort=True)
        totals = np.bincount(codes, weight / weight.mean())
        return size | {"classes": pd.Index(classes).tolist(), "totals": totals.tolist()}

    def _count(self, request: Message) -> Message:
        # Rows, not weights: a row's own weight, alone in two columns' bins, would link the bins.
        encoding = Encoding.from_plain(request["encoding"])
        return {"counts": [own.tolist() for own in encoding.count(encoding.slots(self._table.X))]}

    def _update(self, request: Message) -> Message:
        setup = {key: request[key] for key in ("encoding", "settings")}
        if self._prepared is None or self._prepared[0] != setup:
            encoding = Encoding.from_plain(request["encoding"])
            settings = FederatedSettings(**request["settings"])
            self._prepared = setup, self._trainer(encoding, settings, alone=False)
        return self._prepared[1].update(request)

    def _train_alone(self, request: Message) -> Message:
        from gambench.federated.networks import CentredNAM, load, parameters_of, shapes_of

        encoding = Encoding.from_plain(request["encoding"])
        settings = FederatedSettings(**request["settings"])
        trainer = self._trainer(encoding, settings, alone=True)
        network = trainer.network
        assert isinstance(network, CentredNAM)
        # One class, or one value, says nothing about any column, so the shapes stay flat.
        if (self._table.y != self._table.y[0]).any():
            outcome = run_rounds(
                lambda _, requests: {name: trainer.update(own) for name, own in requests.items()},
                [request["name"]],
                parameters_of(network),
                settings,
            )
            load(network, outcome.parameters)
        return shapes_of(network, encoding)

    def _trainer(
        self, encoding: Encoding, settings: FederatedSettings, alone: bool
    ) -> "LocalTrainer":
        # Torch takes seconds to import, and the first two exchanges do not need it.
        from gambench.federated.local_training import LocalTrainer
        from gambench.federated.networks import build

        rows = _encode(self._table, encoding)
        counts = [own.tolist() for own in encoding.count(rows.X.T)] if alone else encoding.counts
        network = build(encoding, counts, settings, encoding.base_scores(self._target()))
        if self._validation is None:
            rows, validation = self._split(rows, settings.seed)
        else:
            validation = _encode(self._validation, encoding) if len(self._validation.y) else None
        return LocalTrainer(network, rows, validation, encoding.loss, settings)

    def _split(self, rows: Rows, seed: int) -> tuple[Rows, Rows | None]:
        if (groups := self._table.groups) is not None:
            # By a hash of its label, a patient seen at two sites falls on the same side at both.
            labels = np.array([f"{seed} {group}" for group in groups], dtype=object)
            held = pd.util.hash_array(labels) < VALIDATION_SHARE * 2**64
            return (rows.take(~held), rows.take(held)) if 0 < held.mean() < 1 else (rows, None)
        return hold_out(rows, np.random.default_rng(seed))


def _encode(table: SiteRows, encoding: Encoding) -> Rows:
    if encoding.classes is None:
        y = (table.y - encoding.centre) / encoding.scale
    else:
        y = pd.Index(encoding.classes).get_indexer(pd.Index(table.y))
    return Rows(encoding.slots(table.X).T, y, table.weight)
