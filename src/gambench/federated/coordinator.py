"""A whole federated fit as the coordinator sees it: from the sites' names to additive models."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from gambench.additive import AdditiveModel, Term
from gambench.core.memory import require_memory
from gambench.errors import InputError
from gambench.federated.agreement import Agreement, agree
from gambench.federated.encoding import Encoding
from gambench.federated.messages import Declared, Exchange, FederatedSettings, Message, Verb
from gambench.federated.networks import CentredNAM, build, load, parameters_of, shapes_of
from gambench.federated.rounds import KeptRound, Progress, run_rounds
from gambench.federated.site import Site
from gambench.nn.network import Network


@dataclass(frozen=True)
class FederatedFit:
    """The global model and each site's. `losses` and `kept` are as in `KeptRound`, given rounds."""

    model: AdditiveModel
    site_models: dict[str, AdditiveModel]
    losses: Sequence[float] = ()
    kept: int = 0


def in_process(sites: Mapping[str, Site]) -> Exchange:
    return lambda verb, requests: {
        name: sites[name].answer(verb, request) for name, request in requests.items()
    }


def federate(
    exchange: Exchange,
    names: Sequence[str],
    settings: FederatedSettings,
    declared: Declared,
    report: Progress | None = None,
) -> FederatedFit:
    """`names` may come in any order."""
    agreement = agree(exchange, sorted(names), declared)
    encoding = agreement.encoding
    if not encoding.axes:
        flat = {"bias": encoding.base_scores(agreement.target), "scores": np.zeros(0)}
        return FederatedFit(*_models(agreement, flat, dict.fromkeys(agreement.targets, flat)))
    if settings.method == "shapes":
        return _average_shapes(exchange, agreement, settings)

    network, outcome = average_parameters(exchange, agreement, settings, report)
    assert isinstance(network, CentredNAM)
    shared, by_site = shapes_of(network, encoding), {}
    for name, parameters in outcome.by_site.items():
        load(network, parameters)
        by_site[name] = shapes_of(network, encoding)
    return FederatedFit(*_models(agreement, shared, by_site), outcome.losses, outcome.kept)


def average_parameters(
    exchange: Exchange,
    agreement: Agreement,
    settings: FederatedSettings,
    report: Progress | None = None,
) -> tuple[Network, KeptRound]:
    """FedAvg or SCAFFOLD. The network is left with the parameters of the round that was kept."""
    encoding, setup = agreement.encoding, _setup(agreement, settings)

    def with_setup(verb: Verb, requests: Mapping[str, Message]) -> dict[str, Message]:
        return exchange(verb, {name: setup | request for name, request in requests.items()})

    network = build(encoding, encoding.counts, settings, encoding.base_scores(agreement.target))
    names = list(agreement.targets)
    outcome = run_rounds(with_setup, names, parameters_of(network), settings, report)
    load(network, outcome.parameters)
    return network, outcome


def _setup(agreement: Agreement, settings: FederatedSettings) -> Message:
    """What goes with every request to train, once it is known that the training fits in memory."""
    encoding, n_sites = agreement.encoding, len(agreement.targets)
    sizes = np.array([1, *settings.hidden_sizes, encoding.loss.n_outputs], dtype=np.float64)
    places = sum(axis.n_slots + 64 for axis in encoding.axes)
    parameters = len(encoding.axes) * (sizes[:-1] @ sizes[1:]) + places * encoding.loss.n_outputs
    require_memory(
        48 * parameters * (n_sites + 1) + 32 * places * sizes.sum(),
        f"A federated NAM on {len(encoding.axes):,} columns at {n_sites:,} sites",
        "Use smaller networks or fewer columns.",
    )
    return {"encoding": encoding.to_plain(), "settings": asdict(settings)}


def _average_shapes(
    exchange: Exchange, agreement: Agreement, settings: FederatedSettings
) -> FederatedFit:
    encoding, targets = agreement.encoding, agreement.targets
    if encoding.classes is not None and all(len(t["classes"]) == 1 for t in targets.values()):
        raise InputError(
            "Every site holds one class only, so none can learn shapes by itself. Use the method "
            "'scaffold' or 'fedavg'."
        )
    setup = _setup(agreement, settings)
    by_site = exchange("train_alone", {name: setup | {"name": name} for name in targets})
    # A site's bias follows its own share of cases, so only what it adds to that is averaged.
    offsets = [by_site[name]["bias"] - encoding.base_scores(targets[name]) for name in targets]
    shared = {
        "bias": encoding.base_scores(agreement.target) + np.mean(offsets, axis=0),
        "scores": np.mean([by_site[name]["scores"] for name in targets], axis=0),
    }
    return FederatedFit(*_models(agreement, shared, by_site))


def _models(
    agreement: Agreement, shared: Message, by_site: Mapping[str, Message]
) -> tuple[AdditiveModel, dict[str, AdditiveModel]]:
    encoding = agreement.encoding
    site_models = {
        name: _model(encoding, by_site[name], counts) for name, counts in agreement.counts.items()
    }
    return _model(encoding, shared, [np.array(own) for own in encoding.counts]), site_models


def _model(encoding: Encoding, shapes: Message, counts: Sequence[np.ndarray]) -> AdditiveModel:
    scores = np.split(
        encoding.scale * shapes["scores"], np.cumsum([len(own) for own in counts], dtype=int)
    )
    terms = [
        Term((axis,), own, rows)
        for axis, own, rows in zip(encoding.axes, scores, counts, strict=False)
    ]
    classes = None if encoding.classes is None else np.array(encoding.classes)
    intercept = encoding.centre + encoding.scale * shapes["bias"]
    return AdditiveModel(encoding.schema, encoding.loss.link, classes, intercept, terms)
