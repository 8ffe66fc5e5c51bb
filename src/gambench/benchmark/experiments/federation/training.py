"""One fold of the federated experiment: every method on every partition."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from gambench.additive import AdditiveModel
from gambench.benchmark.trainer import Trainer
from gambench.errors import InputError
from gambench.estimators.baselines.linear import LinearClassifier
from gambench.estimators.nam import NAMClassifier
from gambench.federated import partition
from gambench.federated.agreement import agree
from gambench.federated.coordinator import average_parameters, federate, in_process
from gambench.federated.messages import Declared, FederatedSettings
from gambench.federated.site import Site, SiteRows
from gambench.nn.runtime import cpu_threads

Predict = Callable[[pd.DataFrame], np.ndarray]
Score = dict[str, Any]


def compare_methods(trainer: Trainer) -> list[Score]:
    """Each score's `metrics` are AUCs, and its `losses` the validation loss after each round."""
    dataset, design = trainer.dataset, trainer.job.design
    if dataset.task != "binary" or dataset.groups is not None or dataset.weights is not None:
        raise InputError("The federated experiment needs two classes, and no groups or weights.")
    if (column := design["column"]) not in dataset.X.select_dtypes("number"):
        raise InputError(f"The data set has no column of numbers {column!r} to skew sites by.")
    simulation = _Simulation(trainer)
    with cpu_threads(1):
        scores = [*simulation.pooled()]
        for n_sites in design["sites"]:
            for name, sites in simulation.partitions(n_sites).items():
                scores += simulation.federated(n_sites, name, sites)
    return scores


class _Simulation:
    """Training and validation rows are dealt to the sites. Test rows are only ever scored."""

    def __init__(self, trainer: Trainer) -> None:
        dataset, fold = trainer.dataset, trainer.fold
        self.job, self.folder = trainer.job, trainer.folder
        self.settings = FederatedSettings.among(self.job.settings | {"seed": self.job.seed})
        table = SiteRows(dataset.X, dataset.y.to_numpy(), np.ones(len(dataset.y)))
        self.parts = {name: table.take(rows) for name, rows in vars(fold).items()}
        self.dealt = table.take(fold.whole_train)
        self.trains = np.isin(fold.whole_train, fold.train)

    def partitions(self, n_sites: int) -> dict[str, np.ndarray]:
        rng, dealt = np.random.default_rng(self.job.seed), self.dealt
        column = dealt.X[self.job.design["column"]].to_numpy()
        return {
            "even": partition.evenly(len(dealt.y), n_sites, rng),
            "label": partition.by_label(dealt.y, n_sites, rng),
            "column": partition.by_order(column, n_sites, rng),
        }

    def pooled(self) -> Iterator[Score]:
        train, validation = self.parts["train"], self.parts["validation"]
        additive = partial(self._additive, 1, "pooled")
        linear = LinearClassifier(n_jobs=1).fit(train.X, train.y)
        yield _score(1, "pooled", "linear", _auc(linear.decision_function, self.parts))
        pooled = self.job.design["nam"]
        nam = NAMClassifier(**pooled, device="cpu", n_jobs=1, random_state=self.job.seed)
        nam.fit(train.X, train.y, X_val=validation.X, y_val=validation.y)
        yield additive("nam", nam.to_additive())
        one = {"all": Site(train, False, validation)}
        settings = replace(self.settings, method="fedavg")
        result = federate(in_process(one), ["all"], settings, Declared())
        yield additive("one_site", result.model, result.losses)

    def federated(self, n_sites: int, name: str, sites: np.ndarray) -> Iterator[Score]:
        own = {
            f"site{site}": {
                "train": self.dealt.take((sites == site) & self.trains),
                "validation": self.dealt.take((sites == site) & ~self.trains),
            }
            for site in range(n_sites)
        }
        members = {site: Site(p["train"], False, p["validation"]) for site, p in own.items()}
        for site, member in members.items():
            member.require_enough_rows(site)
        exchange = in_process(members)
        for method in ("fedavg", "scaffold", "shapes"):
            result = federate(
                exchange, list(own), replace(self.settings, method=method), Declared()
            )
            yield self._additive(n_sites, name, method, result.model, result.losses)

        # What shape averaging averaged is each site's NAM, trained and stopped on its own rows.
        alone = []
        for site, model in result.site_models.items():
            self._keep(model, n_sites, name, site)
            alone.append(_auc(model.decision_function, self.parts | own[site]))
        yield _score(n_sites, name, "alone", pd.DataFrame(alone).mean().to_dict())

        agreement = agree(exchange, sorted(own), Declared())
        black_box = replace(self.settings, method="fedavg", network="mlp")
        network, outcome = average_parameters(exchange, agreement, black_box)

        def predict(X: pd.DataFrame) -> np.ndarray:
            return network(torch.from_numpy(agreement.encoding.slots(X).T))[:, 0].detach().numpy()

        yield _score(n_sites, name, "mlp", _auc(predict, self.parts), losses=outcome.losses)

    def _additive(
        self,
        n_sites: int,
        name: str,
        method: str,
        model: AdditiveModel,
        losses: Sequence[float] = (),
    ) -> Score:
        self._keep(model, n_sites, name, method)
        auc = _auc(model.decision_function, self.parts)
        importances = model.importances().to_dict()
        return _score(n_sites, name, method, auc, losses=losses, importances=importances)

    def _keep(self, model: AdditiveModel, n_sites: int, name: str, stem: str) -> None:
        """The figures show the first fold's models."""
        if self.job.fold == 0:
            model.save(self.folder / f"{n_sites}-{name}" / f"{stem}.json.gz")


def _score(n_sites: int, name: str, method: str, auc: dict[str, float], **more: Any) -> Score:
    return {"n_sites": n_sites, "partition": name, "method": method, "metrics": auc, **more}


def _auc(predict: Predict, parts: Mapping[str, SiteRows]) -> dict[str, float]:
    """On each part that holds both classes."""
    return {
        f"{name}_auc": float(roc_auc_score(part.y, predict(part.X)))
        for name, part in parts.items()
        if len(np.unique(part.y)) == 2
    }
