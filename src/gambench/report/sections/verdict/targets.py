"""Whether a run replicates a source that has targets: its scores, shapes and leading pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gambench.render import Entry, Section, Table
from gambench.report.comparison import Comparison
from gambench.report.published import Targets, sources
from gambench.report.sections.verdict.published_scores import ScoreMatch
from gambench.report.sections.verdict.wording import listed, verdict_entry

_MET, _ON_AVERAGE, _MISSED, _UNCHECKED = "met", "met on average", "missed", "not checked"
_RULE = (
    "A target is met if it holds on every listed fold, and met on average if it holds only for the "
    "mean. A score far below the published one misses too."
)
_COLUMNS = ["check", "dataset", "model", "folds", "found", "verdict"]

Check = tuple[str, str, str, str, str, str]


def targets_section(
    comparison: Comparison, scores: Sequence[ScoreMatch], pairs: pd.DataFrame, shapes: pd.DataFrame
) -> Section:
    """The last three are from `match_scores`, `match_pairs` and `stored_shape_matches`."""
    datasets, models = comparison.dataset_labels, comparison.model_labels
    sentences, tables = [], []
    for paper, source in sources().items():
        own = [match for match in scores if match.score.paper == paper and match.folds]
        if source.targets is None or not own:
            continue
        checks = [
            *_score_checks(own, source.targets),
            *_shape_checks(own, shapes, source.targets),
            *_pair_checks(pairs[pairs["paper"] == paper]),
        ]
        rows: list[list[str | Entry]] = [
            [f"{datasets[dataset]}: {check}", models[model], folds, found, verdict_entry(verdict)]
            for check, dataset, model, folds, found, verdict in checks
        ]
        values = pd.DataFrame(checks, columns=_COLUMNS).assign(run=comparison.label)
        values.insert(0, "paper", paper)
        title, notes = f"{source.label}: {comparison.label}", [*source.caveats, _RULE]
        header = ["Target", "Model", "Folds", "Found", "Verdict"]
        name = "verdict_targets"
        tables.append(Table(title, header, rows, notes, name, values, n_labels=2, grouped=True))
        counts = values["verdict"].value_counts()
        tally = (
            f"{counts[v]} {v}" for v in (_MET, _ON_AVERAGE, _MISSED, _UNCHECKED) if v in counts
        )
        sentences.append(f"{len(checks)} targets: {', '.join(tally)}.")
    return Section("Replication targets", sentences, tables)


def _verdict(on_every_fold: bool, on_average: bool) -> str:
    return _MET if on_every_fold else _ON_AVERAGE if on_average else _MISSED


def _score_checks(scores: Sequence[ScoreMatch], targets: Targets) -> Iterator[Check]:
    groups = defaultdict(list)
    for match in scores:
        groups[match.dataset, match.model, match.score.metric].append(match)
    for (dataset, model, metric), own in groups.items():
        ours, theirs = np.mean([(match.ours, match.score.mean) for match in own], axis=0)
        mean, widest = ours / theirs - 1, max((match.relative for match in own), key=abs)
        yield (
            f"{metric.upper()} within {targets.score_gap:.0%}",
            dataset,
            model,
            listed(fold for match in own for fold in match.folds),
            f"{ours:.2f} against {theirs:.2f}: {mean:+.2%}, widest fold {widest:+.2%}",
            _verdict(abs(widest) <= targets.score_gap, abs(mean) <= targets.score_gap),
        )


def _shape_checks(
    scores: Sequence[ScoreMatch], shapes: pd.DataFrame, targets: Targets
) -> Iterator[Check]:
    found = dict(iter(shapes.groupby(["dataset", "model", "feature"])))
    for dataset, model in dict.fromkeys((match.dataset, match.model) for match in scores):
        for feature, least in targets.shape_correlations.get(dataset, {}).items():
            check = f"shape of {feature} correlates above {least:g}"
            if (own := found.get((dataset, model, feature))) is None:
                yield check, dataset, model, "", "needs gambench report --shapes FILE", _UNCHECKED
                continue
            mean, lowest = own["correlation"].fillna(0.0).agg(["mean", "min"])
            text = f"mean {mean:.4f}, lowest fold {lowest:.4f}"
            verdict = _verdict(lowest > least, mean > least)
            yield check, dataset, model, listed(own["fold"]), text, verdict


def _pair_checks(pairs: pd.DataFrame) -> Iterator[Check]:
    leading = pairs[pairs["published_rank"] == 1].dropna(subset="leader")
    for (dataset, model, pair), own in leading.groupby(["dataset", "model", "pair"], sort=False):
        verdict = _MET if (own["leader"] == pair).all() else _MISSED
        leaders = "; ".join(own["leader"].unique())
        yield f"leading pair is {pair}", dataset, model, listed(own["fold"]), leaders, verdict
