"""One trial of the federated experiment: every method on every partition of one fold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from gambench.additive import AdditiveModel
from gambench.benchmark import record, trials
from gambench.benchmark.train import library_versions
from gambench.benchmark.trials import Fit, Trial, TrialSpec
from gambench.data import Dataset
from gambench.data.splits import make_fold
from gambench.errors import InputError
from gambench.estimators.baselines.linear import LinearClassifier
from gambench.estimators.nam import NAMClassifier
from gambench.federated import partition
from gambench.federated.agreement import agree
from gambench.federated.coordinator import average_parameters, federate, in_process
from gambench.federated.messages import Declared, FederatedSettings
from gambench.federated.site import Site, SiteRows
from gambench.nn.runtime import cpu_threads

Score = Callable[[pd.DataFrame], np.ndarray]
Parts = Mapping[str, SiteRows]


def run_trial(spec: TrialSpec, dataset: Dataset, folder: Path) -> Trial:
    if dataset.task != "binary" or dataset.groups is not None or dataset.weights is not None:
        raise InputError("The federated experiment needs two classes, and no groups or weights.")
    if spec.column not in dataset.X.select_dtypes("number"):
        raise InputError(f"The data set has no column of numbers {spec.column!r} to skew sites by.")
    start = perf_counter()
    trial = _Trial(spec, dataset, folder)
    with cpu_threads(1):
        fits = [*trial.pooled()]
        for n_sites in spec.sites:
            for name, sites in trial.partitions(n_sites).items():
                fits += trial.federated(n_sites, name, sites)
    seconds, versions = perf_counter() - start, library_versions("gambench")
    result = Trial(spec, asdict(trial.settings), dataset.sha256(), versions, seconds, tuple(fits))
    record.save(result, folder / trials.TRIAL)
    return result


class _Trial:
    """Training and validation rows are dealt to the sites. Test rows are only ever scored."""

    def __init__(self, spec: TrialSpec, dataset: Dataset, folder: Path) -> None:
        self.spec, self.folder = spec, folder
        self.settings = FederatedSettings.among(spec.federated | {"seed": spec.seed})
        fold = make_fold(dataset, spec.fold)
        table = SiteRows(dataset.X, dataset.y.to_numpy(), np.ones(len(dataset.y)))
        self.parts = {name: table.take(rows) for name, rows in vars(fold).items()}
        self.dealt, self.trains = (
            table.take(fold.whole_train),
            np.isin(fold.whole_train, fold.train),
        )

    def partitions(self, n_sites: int) -> dict[str, np.ndarray]:
        rng, dealt = np.random.default_rng(self.spec.seed), self.dealt
        return {
            trials.EVEN: partition.evenly(len(dealt.y), n_sites, rng),
            trials.LABEL: partition.by_label(dealt.y, n_sites, rng),
            trials.COLUMN: partition.by_order(dealt.X[self.spec.column].to_numpy(), n_sites, rng),
        }

    def pooled(self) -> Iterator[Fit]:
        train, validation = self.parts["train"], self.parts["validation"]
        additive = partial(self._additive, 1, trials.POOLED)
        linear = LinearClassifier(n_jobs=1).fit(train.X, train.y)
        yield Fit(1, trials.POOLED, "linear", _auc(linear.decision_function, self.parts), (), {})
        nam = NAMClassifier(**self.spec.nam, device="cpu", n_jobs=1, random_state=self.spec.seed)
        nam.fit(train.X, train.y, X_val=validation.X, y_val=validation.y)
        yield additive("nam", nam.to_additive())
        one = {"all": Site(train, False, validation)}
        settings = replace(self.settings, method="fedavg")
        result = federate(in_process(one), ["all"], settings, Declared())
        yield additive("one_site", result.model, result.losses)

    def federated(self, n_sites: int, name: str, sites: np.ndarray) -> Iterator[Fit]:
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
        yield Fit(n_sites, name, "alone", pd.DataFrame(alone).mean().to_dict(), (), {})

        agreement = agree(exchange, sorted(own), Declared())
        black_box = replace(self.settings, method="fedavg", network="mlp")
        network, outcome = average_parameters(exchange, agreement, black_box)

        def score(X: pd.DataFrame) -> np.ndarray:
            return network(torch.from_numpy(agreement.encoding.slots(X).T))[:, 0].detach().numpy()

        yield Fit(n_sites, name, "mlp", _auc(score, self.parts), tuple(outcome.losses), {})

    def _additive(
        self,
        n_sites: int,
        name: str,
        method: str,
        model: AdditiveModel,
        losses: Sequence[float] = (),
    ) -> Fit:
        self._keep(model, n_sites, name, method)
        auc = _auc(model.decision_function, self.parts)
        return Fit(n_sites, name, method, auc, tuple(losses), model.importances().to_dict())

    def _keep(self, model: AdditiveModel, n_sites: int, name: str, stem: str) -> None:
        if self.spec.fold == 0:
            model.save(trials.model_file(self.folder, n_sites, name, stem))


def _auc(score: Score, parts: Parts) -> dict[str, float]:
    """On each part that holds both classes."""
    return {
        name: float(roc_auc_score(part.y, score(part.X)))
        for name, part in parts.items()
        if len(np.unique(part.y)) == 2
    }
