"""Published rankings of pairs beside ours, on the same folds."""

import math
from collections.abc import Mapping

import pandas as pd

from gambench.render import Section, Table
from gambench.report.comparison import Comparison
from gambench.report.effects import Fits
from gambench.report.published import PublishedPair, published_pairs, source_of
from gambench.report.sections.verdict.wording import against_noise, listed, noise_rule, percent

_NAME = "verdict_published_pairs"


def match_pairs(fits: Mapping[str, Fits]) -> pd.DataFrame:
    """A row for each published rank. `leader`, our first pair, is missing without a counterpart."""
    matches = pd.DataFrame(_match(pair, fits) for pair in published_pairs())
    return matches.astype({"rank": "Int64"})


def _match(pair: PublishedPair, fits: Mapping[str, Fits]) -> dict[str, object]:
    key = tuple(sorted((pair.feature_a, pair.feature_b)))
    folds = fits.get(pair.dataset, {}).get(pair.model, {})
    rank, leader, ours, noise = None, None, math.nan, math.nan
    if pair.fold in folds:
        ranked = folds[pair.fold].ranked_pairs()
        rank = ranked.index(key) + 1 if key in ranked else None
        leader = " & ".join(ranked[0]) if ranked else "no pair"
        sizes = pd.Series({fold: fit.importances.get(key, 0.0) for fold, fit in folds.items()})
        ours, noise = sizes[pair.fold], sizes.std()
    return {
        **pair.model_dump(include={"paper", "dataset", "model", "fold"}),
        "pair": " & ".join(key),
        "published_rank": pair.rank,
        "published": pair.importance,
        "rank": rank,
        "ours": ours,
        "fold_noise": noise,
        "difference": ours - pair.importance,
        "verdict": against_noise(ours - pair.importance, noise, "larger", "smaller"),
        "leader": leader,
    }


def published_pairs_section(comparison: Comparison, matches: pd.DataFrame) -> Section:
    matched = matches.dropna(subset="leader")
    by_model = matched.groupby(["paper", "dataset", "model"], sort=False)
    tables = [_table(comparison, own) for _, own in by_model]
    sentence = (
        f"{len(matches)} published ranks of pairs are in tables/{_NAME}.csv; {len(matched)} have a "
        "counterpart in this run."
    )
    values = matches.drop(columns="leader").assign(run=comparison.label)
    return Section("Published pairs", [sentence], [*tables, Table(name=_NAME, values=values)])


def _table(comparison: Comparison, matches: pd.DataFrame) -> Table:
    rows = []
    for name, own in matches.groupby("pair", sort=False):
        theirs, ours, noise = own[["published", "ours", "fold_noise"]].mean()
        rows.append(
            [
                name,
                listed(own["fold"]),
                listed(own["published_rank"]),
                " ".join(own["rank"].astype("string").fillna("-")),
                f"{theirs:#.3g}",
                f"{ours:#.3g}",
                percent(ours / theirs - 1, "+"),
                "" if math.isnan(noise) else f"{noise:#.2g}",
                against_noise(ours - theirs, noise, "larger", "smaller"),
            ]
        )
    header = ["Pair", "Folds", "Published ranks", "Ranks here", "Published importance", "Here"]
    header += ["Relative", "Fold noise", "Verdict"]
    first = matches.iloc[0]
    notes = [
        f"Source: {source_of(first.paper).origin}. It lists only each fold's leading pairs.",
        "An importance is the mean absolute effect over the rows, averaged over the listed folds. "
        "Correlated columns, such as a day's name and whether it is a working day, can trade "
        "effects without changing a prediction.",
        noise_rule("larger or smaller"),
    ]
    model, dataset = comparison.model_labels[first.model], comparison.dataset_labels[first.dataset]
    return Table(f"Pairs of {model} on {dataset}: {comparison.label}", header, rows, notes, _NAME)
