"""Each published score beside ours: the difference, and whether it lies within fold noise."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from gambench.benchmark.experiments.multitask.report import study_scores
from gambench.errors import did_you_mean
from gambench.render import METRICS, Entry, Section, Table, format_score
from gambench.report.comparison import ByFold, Comparison
from gambench.report.published import PublishedScore, source_of, sources
from gambench.report.published_rows import find_name
from gambench.report.sections.verdict import wording
from gambench.report.sections.verdict.wording import listed, percent

_NAME = "verdict_published"
_COSTS = ("fit_seconds", "peak_mb")
_MOST_NAMED = 10
_REPLACED = "has another target, size or number of folds here than in its built-in card."
_TALLIES = {
    wording.WITHIN: "within fold noise",
    "better": "where ours is better",
    "worse": "where ours is worse",
    wording.NO_NOISE: "without a verdict, as one fold ran",
    "other hardware": "without a verdict, as the hardware differs",
    wording.UNMATCHED: "without a counterpart in this run",
}


@dataclass(frozen=True)
class ScoreMatch:
    """`ours` is the mean over `folds` of our `model`. Without one, `remark` says why."""

    score: PublishedScore
    remark: str = ""
    dataset: str = ""
    model: str = ""
    folds: tuple[int, ...] = ()
    ours: float = math.nan
    noise: float = math.nan

    @property
    def difference(self) -> float:
        return self.ours - self.score.mean

    @property
    def relative(self) -> float:
        return self.difference / (abs(self.score.mean) or math.nan)

    @property
    def verdict(self) -> str:
        if self.folds and self.score.metric in _COSTS:
            return "other hardware"
        loss = METRICS[self.score.metric].loss_sign * self.difference
        return wording.against_noise(loss, self.noise, "worse", "better")


def match_scores(
    comparison: Comparison, scores: Sequence[PublishedScore], replaced: Collection[str]
) -> list[ScoreMatch]:
    """Built-in scores are not set beside the `replaced` data sets."""
    studies = study_scores(comparison.results)
    return [_match(comparison, score, replaced, studies) for score in scores]


def _match(
    comparison: Comparison,
    score: PublishedScore,
    replaced: Collection[str],
    studies: Mapping[tuple[str, str, str], ByFold],
) -> ScoreMatch:
    source, datasets = source_of(score.paper), comparison.dataset_labels
    models = {model: comparison.model_labels[model] for model in comparison.rivals}
    card = source.cards.get(score.model, score.model)
    name, model = find_name(score.dataset, datasets), find_name(card, models)
    if score.paper in sources() and name and name in replaced:
        return ScoreMatch(score, f"{datasets[name]} {_REPLACED}")
    in_study = source.studies.get(score.table, {}).get(score.dataset, "")
    if folds := studies.get((in_study, card, score.metric)):
        return _on_common_folds(score, in_study, card, folds)
    if name is None:
        hint = did_you_mean(score.dataset, datasets)
        return ScoreMatch(score, f"The run has no data set {score.dataset!r}.{hint}")
    if model is None:
        return ScoreMatch(score, f"The run has no model {card!r}.")
    dataset = next(dataset for dataset in comparison.datasets if dataset.name == name)
    if folds := comparison.scores(dataset, score.metric).get(model):
        return _on_common_folds(score, name, model, folds)
    remark = f"The run has no {score.metric} of {models[model]} on {dataset.label}."
    return ScoreMatch(score, remark)


def _on_common_folds(score: PublishedScore, dataset: str, model: str, ours: ByFold) -> ScoreMatch:
    folds = tuple(fold for fold in score.folds or sorted(ours) if fold in ours)
    if not folds:
        return ScoreMatch(score, f"The run has no score on fold {listed(score.folds)}.")
    remark = ""
    if len(folds) < len(score.folds):
        remark = (
            f"Published over folds {listed(score.folds)}, of which only {listed(folds)} ran here."
        )
    values = pd.Series(ours)
    return ScoreMatch(score, remark, dataset, model, folds, values[[*folds]].mean(), values.std())


def published_section(comparison: Comparison, matches: Sequence[ScoreMatch]) -> Section:
    by_paper = defaultdict(list)
    for match in matches:
        if match.folds:
            by_paper[match.score.paper].append(match)
    sentences = [
        f"{len(matches)} figures are listed in tables/{_NAME}.csv: {_tally(matches)}.",
        *(f"{source_of(paper).label}: {_tally(own)}." for paper, own in by_paper.items()),
    ]
    # A slip in a name of the user's own should not pass unseen.
    if lost := [m.remark for m in matches if not m.folds and m.score.paper not in sources()]:
        reasons = " ".join(list(dict.fromkeys(lost))[:_MOST_NAMED])
        sentences.append(f"Added figures without a counterpart: {len(lost)}. {reasons}")
    sentences += dict.fromkeys(m.remark for m in matches if m.remark.endswith(_REPLACED))
    tables = [_table(comparison, paper, own) for paper, own in by_paper.items()]
    values = pd.DataFrame(_values(match, comparison.label) for match in matches)
    return Section("Published scores", sentences, [*tables, Table(name=_NAME, values=values)])


def _tally(matches: Sequence[ScoreMatch]) -> str:
    counts = Counter(match.verdict for match in matches)
    return "; ".join(f"{counts[key]} {words}" for key, words in _TALLIES.items() if counts[key])


def _values(match: ScoreMatch, run: str) -> dict[str, object]:
    score, source = match.score, source_of(match.score.paper)
    return {
        **score.model_dump(include={"paper", "table", "dataset", "model", "metric"}),
        "published": score.mean,
        "published_std": score.std,
        "published_folds": listed(score.folds),
        "card": match.model,
        "folds": listed(match.folds),
        "ours": match.ours,
        "fold_noise": match.noise,
        "difference": match.difference,
        "relative_difference": match.relative,
        "verdict": match.verdict,
        "remark": match.remark,
        "run": run,
        "origin": source.origin,
        "caveats": " ".join(filter(None, (score.note, *source.caveats))),
    }


def _table(comparison: Comparison, paper: str, matches: Sequence[ScoreMatch]) -> Table:
    source = source_of(paper)
    several = len({match.score.table for match in matches}) > 1
    rows: list[list[str | Entry]] = []
    remarks = []
    for match in sorted(
        matches, key=lambda m: (m.score.metric in _COSTS, m.score.table, m.dataset)
    ):
        score = match.score
        dataset = comparison.dataset_labels.get(match.dataset, match.dataset)
        model = comparison.model_labels.get(match.model, match.model)
        alike = (m for m in matches if (m.dataset, m.score.metric) == (match.dataset, score.metric))
        size = max(abs(other.ours) for other in alike)
        number = partial(format_score, metric=score.metric, like=size, extra=1)
        rows.append(
            [
                f"{dataset} ({score.table})" if several and score.table else dataset,
                model,
                METRICS[score.metric].heading,
                listed(match.folds) if score.folds else f"other; {len(match.folds)} here",
                Entry(f"{score.mean:g}", "" if score.std is None else f"{score.std:g}"),
                number(match.ours),
                number(match.difference, signed=True),
                percent(match.relative, "+"),
                number(match.noise),
                wording.verdict_entry(match.verdict),
            ]
        )
        remarks += [score.note and f"{model} on {dataset}: {score.note}", match.remark]
    header = ["Data set", "Model", "Metric", "Folds", "Published", "Here", "Difference"]
    header += ["Relative", "Fold noise", "Verdict"]
    notes = [
        f"Source: {source.origin}.",
        *source.caveats,
        *filter(None, dict.fromkeys(remarks)),
        "Listed folds are the same on both sides; other splits stand beside the mean of all ours.",
        wording.noise_rule("better or worse"),
    ]
    title = f"{source.label}, and ours: {comparison.label}"
    return Table(title, header, rows, notes, _NAME, n_labels=2, grouped=True)
