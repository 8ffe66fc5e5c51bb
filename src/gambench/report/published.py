"""Published figures and their sources: those in workflow/published, and the user's."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import NonNegativeInt, PositiveInt, field_validator, model_validator

from gambench.core.cards import HOME, Strict, load_cards, read_yaml, validate
from gambench.errors import InputError, did_you_mean
from gambench.render import METRICS
from gambench.report.comparison import Comparison
from gambench.report.published_rows import Number, Row, bare, checked, read_rows

OWN_FILE = "published.csv"
_FOLDER = HOME / "workflow" / "published"
_SHARES = ("auc", "accuracy", "error", "calibration_error")


class Targets(Strict):
    """The largest relative gap on a fold, and the least correlation by data set and feature."""

    score_gap: float
    shape_correlations: dict[str, dict[str, float]]


class Publication(Strict):
    """workflow/published/sources.yaml says what the keys mean."""

    label: str
    origin: str = "added by the user"
    caveats: tuple[str, ...] = ()
    cards: dict[str, str] = {}
    studies: dict[str, dict[str, str]] = {}
    targets: Targets | None = None


class PublishedScore(Strict):
    """A row of a file for `--published`: CSV, Excel or Parquet, with these columns.

    Attributes
    ----------
    paper : str
        The source. Each gets a table.
    dataset, model : str
        A card's name or label, in any case and punctuation. A card of yours that replaces a
        built-in data set with another target, size or number of folds is not matched.
    metric : str
        One of a `Record`'s, or `fit_seconds` or `peak_mb`.
    mean : float
        In the target's own units. A share is from 0 to 1.
    std, table, note : optional
        Its spread, which is shown but not used, the source's table, and a caveat to print.
    folds : optional
        Those of ours that it was measured on, such as `0 1 2`. None if it had other splits.
    """

    paper: str
    table: str = ""
    dataset: str
    model: str
    metric: str
    mean: Number
    std: Number | None = None
    folds: tuple[NonNegativeInt, ...] = ()
    note: str = ""

    @field_validator("metric")
    @classmethod
    def _is_measured_here(cls, metric: str) -> str:
        for name in METRICS:
            if bare(name) == bare(metric):
                return name
        hint = did_you_mean(metric, METRICS) or f" Choose from {', '.join(METRICS)}."
        raise ValueError(f"{metric!r} is not measured here.{hint}".rstrip("."))

    @field_validator("folds", mode="before")
    @classmethod
    def _one_number_each(cls, text: Any) -> Any:
        numbers = re.split(r"[\s,;]+", text)
        if not all(re.fullmatch(r"\d+(\.0)?", number) for number in numbers):
            raise ValueError(f"list each fold's number, as in '0 1 2', not {text!r}")
        return sorted({int(float(number)) for number in numbers})

    @model_validator(mode="after")
    def _is_in_range(self) -> Self:
        if self.metric in _SHARES and max(self.mean, self.std or 0) > 1:
            raise ValueError(f"{self.metric} lies between 0 and 1. Divide a percentage by 100")
        if (self.std or 0) < 0 or (self.mean < 0 and self.metric != "r2"):
            raise ValueError(f"neither {self.metric} nor its std can be negative")
        return self


class PublishedPair(Strict):
    paper: str
    dataset: str
    model: str
    fold: NonNegativeInt
    rank: PositiveInt
    feature_a: str
    feature_b: str
    importance: Number


def read_published(root: Path, files: Sequence[Path] = ()) -> list[PublishedScore]:
    """The built-in scores, those of the results folder `root`, and those of `files`, each once."""
    own = [root / OWN_FILE] if (root / OWN_FILE).exists() else []
    rows = [*_built_in(PublishedScore, "scores.csv")]
    rows += [row for path in (*own, *files) for row in read_rows(PublishedScore, Path(path))]
    seen: dict[tuple, tuple[str, PublishedScore]] = {}
    for where, score in rows:
        names = (score.paper, score.table, score.dataset, score.model, score.metric)
        single_fold = score.folds if len(score.folds) == 1 else ()
        earlier, first = seen.setdefault((*map(bare, names), single_fold), (where, score))
        if (first.mean, first.std) != (score.mean, score.std):
            raise InputError(
                f"{where} gives another value for the figure in {earlier}. Correct one, or tell "
                "them apart in the column 'table'."
            )
    return [score for _, score in seen.values()]


def published_pairs() -> list[PublishedPair]:
    return [pair for _, pair in _built_in(PublishedPair, "pairs.csv")]


@cache
def sources() -> dict[str, Publication]:
    path = _FOLDER / "sources.yaml"
    return {name: validate(Publication, keys, str(path)) for name, keys in read_yaml(path).items()}


def source_of(paper: str) -> Publication:
    return sources().get(paper) or Publication(label=paper)


def replaced_datasets(comparison: Comparison) -> set[str]:
    """The built-in names that stand for another target, table or number of folds in this run."""
    cards, replaced = load_cards().datasets, set()
    for dataset in comparison.datasets:
        card, (n_test, n_rows) = cards.get(dataset.name), comparison.n_rows(dataset)
        if card and n_rows:
            same_rows = card.size is None or math.isclose(n_rows, card.size.rows, rel_tol=0.01)
            same_split = card.split.folds in (1, round(n_rows / n_test))
            if not (dataset.target == card.target and same_rows and same_split):
                replaced.add(dataset.name)
    return replaced


def _built_in(kind: type[Row], name: str) -> Iterator[tuple[str, Row]]:
    with (_FOLDER / name).open(encoding="utf-8", newline="") as file:
        for number, cells in enumerate(csv.DictReader(file), 1):
            where = f"gambench's own {name}, data row {number}"
            yield where, checked(kind, cells, where)
