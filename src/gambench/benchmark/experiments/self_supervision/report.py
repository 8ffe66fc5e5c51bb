"""The self-supervision study's table and figure: scores by share of the labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.study_results import SPREAD, StudyResults, heading
from gambench.render import METRICS, Figure, ModelStyle, Panel, Section, model_styles, score_entry

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def section(study: StudyResults) -> Section:
    labels = {model.name: model.label for model in study.results.run.models}
    labels["pretrained"] = f"{labels.get('node_gam')}, pre-trained"
    shares = sorted({share for d in study.datasets for share in study.distinct(d, "share")})
    rows: list[list] = []
    refusals = {}
    for dataset in study.datasets:
        group, scores, metric = heading(dataset), study.scores(dataset), dataset.metric
        counts = {score["share"]: f"{score['labelled_rows']:,}" for score in reversed(scores)}
        rows.append([group, "Labelled rows", *(counts.get(share, "") for share in shares)])
        values = _by_method(study, dataset, shares)
        for method, own in values.items():
            rows.append([group, labels[method], *(score_entry(folds, metric) for folds in own)])
        if {"pretrained", "node_gam"} <= values.keys():
            pairs = zip(values["pretrained"], values["node_gam"], strict=True)
            changes = (score_entry(after - before, metric, signed=True) for after, before in pairs)
            rows.append([group, "Pre-trained less not", *changes])
        for score in (score for score in scores if score.get("refusal")):
            where = f"{labels[score['method']]} on {_percent(score['share'])} of {dataset.label}"
            refusals[where] = score["refusal"]
    notes = [
        f"{SPREAD} A difference is taken fold by fold.",
        "Every method has the same labelled rows, counted here for the first fold. They include "
        "the rows that decide when to stop and which fine-tuning rate to keep.",
        "Pre-training reads the inputs of the whole training fold, and no label or test row.",
        *(f"{where}: {why}" for where, why in refusals.items()),
    ]
    header = ["Data set", "Method", *map(_percent, shares)]
    table = study.table("Test scores by share of the labels", header, rows, notes)
    return Section("Self-supervision", [], [table], _figures(study, labels["pretrained"]))


def _by_method(
    study: StudyResults, dataset: DatasetInfo, shares: Sequence[float]
) -> dict[str, list[np.ndarray]]:
    """For each share, the score in each fold."""
    return {
        method: [study.values(dataset, method=method, share=share) for share in shares]
        for method in study.distinct(dataset, "method")
    }


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _figures(study: StudyResults, label: str) -> Iterator[Figure]:
    styles = model_styles(study.results.run.models)
    if "node_gam" in styles:
        styles["pretrained"] = replace(styles["node_gam"], label=label, colour="#000000", gid="")
    panels = []
    shown: dict[ModelStyle, np.ndarray] = {}
    for dataset in study.datasets:
        shares = sorted(study.distinct(dataset, "share"))
        values = {styles[m]: np.array(v) for m, v in _by_method(study, dataset, shares).items()}
        shown |= values
        size = (3.6, 2.4) if len(study.datasets) == 1 else (1.85, 1.5)
        panels.append(Panel(partial(_draw, dataset, shares, values), *size))
    if panels:
        caption = (
            f"{study.results.run.title}. Means over folds; whiskers are ± 1 standard deviation. "
            "The share includes the validation rows."
        )
        title = "Learning from a share of the labels"
        yield Figure(title, panels, caption, "study_self_supervision", 4, list(shown))


def _draw(
    dataset: DatasetInfo, shares: list[float], values: Mapping[ModelStyle, np.ndarray], ax: "Axes"
) -> None:
    """`values` are `(n_shares, n_folds)`."""
    from gambench.additive.plots.draw import plain
    from gambench.render.charts import over_folds

    for number, (style, folds) in enumerate(values.items()):
        # Side by side, so that whiskers do not hide each other.
        x = np.log(shares) + 0.03 * (number - (len(values) - 1) / 2)
        mean, sd = over_folds(folds.T)
        ax.add_line(style.line(x, mean))
        ax.vlines(x, mean - sd, mean + sd, color=style.colour, linewidth=0.6, alpha=0.6)
    ax.autoscale()
    ax.set_xticks(np.log(shares), list(map(_percent, shares)))
    ax.set(xlabel="Share of the labels", ylabel=f"Test {METRICS[dataset.metric].heading}")
    ax.set_title(plain(dataset.label))
