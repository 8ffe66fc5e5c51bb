"""How the coordinator arrives at the shared encoding, in two exchanges and without any row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gambench.additive.binning import make_axis
from gambench.core.schema import MIN_COUNT, Column, Schema, TextFormat
from gambench.core.schema.categories import in_order, merging_key, usual_label
from gambench.core.schema.identifiers import too_distinct
from gambench.core.schema.usual import Usual, rounded_share, usual_numbers
from gambench.errors import InputError, did_you_mean
from gambench.estimators.targets import MOST_CLASSES
from gambench.federated.encoding import Encoding
from gambench.federated.messages import Declared, Exchange, Message

# With two outer bins, the missing value and the unnamed categories, this fills one tile of a NAM.
_MOST_BINS = 60
_SAMPLE_SIZE = 10_000


@dataclass(frozen=True)
class Agreement:
    """`target` describes all sites' rows; `targets` and `counts` describe each site's own."""

    encoding: Encoding
    target: Message
    targets: dict[str, Message]
    counts: dict[str, list[np.ndarray]]


def agree(exchange: Exchange, names: Sequence[str], declared: Declared) -> Agreement:
    request = {
        "categorical": sorted({*declared.categorical, *declared.categories}),
        "declared": sorted({*declared.ranges, *declared.categories}),
        "keep": sorted(declared.keep),
    }
    told = exchange("describe", dict.fromkeys(names, request))
    targets = {name: told[name]["target"] for name in names}
    target = _pool_targets(targets)
    draft = _draft({name: told[name]["columns"] for name in names}, declared, target)
    replies = exchange("count", {name: {"encoding": draft.to_plain()} for name in names})
    n_rows = sum(own["rows"] for own in targets.values())
    encoding, counts = _settle(draft, {name: replies[name]["counts"] for name in names}, n_rows)
    return Agreement(encoding, target, targets, counts)


def _pool_targets(targets: Mapping[str, Message]) -> Message:
    by_has_classes = {"classes" in target: name for name, target in targets.items()}
    if len(by_has_classes) > 1:
        raise InputError(
            f"The target is classes at site {by_has_classes[True]!r} but a quantity at site "
            f"{by_has_classes[False]!r}. Give every site the same --task."
        )
    weights = np.array([target["weight"] for target in targets.values()])
    if False in by_has_classes:
        means, variances = np.array([(t["mean"], t["variance"]) for t in targets.values()]).T
        mean = np.average(means, weights=weights)
        variance = np.average(variances + (means - mean) ** 2, weights=weights)
        return {"mean": float(mean), "variance": float(variance)}

    # A site's totals add up to its rows. So do these, with each site counting by its weight.
    n_rows = sum(target["rows"] for target in targets.values())
    totals: dict[Any, float] = {}
    for target, share in zip(targets.values(), weights / weights.sum(), strict=True):
        for label, total in zip(target["classes"], target["totals"], strict=True):
            totals[label] = totals.get(label, 0.0) + total / target["rows"] * share * n_rows
    labels = {name: target["classes"] for name, target in targets.items()}
    if len({isinstance(label, str) for label in totals}) > 1 or (
        _spellings(totals) < len(totals)
        and all(_spellings(own) == len(own) for own in labels.values())
    ):
        raise InputError(f"The sites spell their classes differently: {labels}. Agree on one way.")
    if not 2 <= len(totals) <= MOST_CLASSES:
        raise InputError(
            f"The sites hold {len(totals):,} class(es) between them; from 2 to {MOST_CLASSES} "
            "are needed."
        )
    classes = sorted(totals)
    return {"classes": classes, "totals": [totals[label] for label in classes]}


def _spellings(labels: Collection[Any]) -> int:
    return len({str(label).strip().lower() for label in labels})


def _draft(told: Mapping[str, Message], declared: Declared, target: Message) -> Encoding:
    """Columns in the order of the first site, with bins that no site has counted yet."""
    names = list(dict.fromkeys(name for columns in told.values() for name in columns))
    agreed = *declared.ranges, *declared.categories, *declared.categorical, *declared.keep
    for name in (*names, *agreed):
        for site, columns in told.items():
            if name not in columns:
                raise InputError(
                    f"Site {site!r} has no column {name!r}.{did_you_mean(name, columns)} Every "
                    "site needs the same columns, though they may be empty."
                )
    used, ignored = [], {}
    edges: list[list[float] | None] = []
    for name in names:
        summaries = {site: columns[name] for site, columns in told.items()}
        column = _column(name, summaries, declared)
        if isinstance(column, str):
            ignored[name] = column
            continue
        used.append(column)
        if name in declared.ranges:
            edges.append(_even_edges(column, declared.ranges[name]))
        else:
            marks = [mark for own in summaries.values() for mark in own.get("landmarks", ())]
            edges.append(None if column.categories else _edges_between(column, marks))
    draft = Encoding(Schema(tuple(names), tuple(used), ignored), edges, [], target.get("classes"))
    if draft.classes is not None:
        return draft
    return replace(draft, centre=target["mean"], scale=target["variance"] ** 0.5 or 1.0)


def _column(name: str, summaries: Mapping[str, Message], declared: Declared) -> Column | str:
    """The shared column, or the reason to ignore it."""
    kinds = {own["kind"]: site for site, own in summaries.items() if own["kind"]}
    if not kinds:
        return "empty"
    if len(kinds) > 1:
        found = " and ".join(f"a {kind} at site {site!r}" for kind, site in kinds.items())
        raise InputError(f"Column {name!r} is {found}. Correct it, or declare it categorical.")
    (kind,) = kinds
    if kind != "category":
        held = [own for own in summaries.values() if own["kind"]]
        if _is_identifier(held):
            return "identifier"
        unit, form = (_shared(name, held, key) for key in ("unit", "date_format"))
        return Column(name, kind, unit=unit, text_format=TextFormat(date_format=form))
    if name in declared.ranges:
        raise InputError(f"Column {name!r} holds categories, so it cannot have a range.")
    if name in declared.categories:
        given = declared.categories[name]
        labels = [] if isinstance(given, str) else list(dict.fromkeys(map(usual_label, given)))
        if not labels or "" in labels:
            raise InputError(f"The categories of {name!r} must be a list of values, not {given!r}.")
        return Column(name, kind, tuple(labels))
    named = {label for own in summaries.values() for label in own.get("categories", ())}
    labels = in_order({merging_key(label): label for label in sorted(named)}.values())
    return Column(name, kind, tuple(labels)) if labels else "identifier or rare categories"


def _shared(name: str, summaries: Sequence[Message], key: str) -> str | None:
    """How the sites that hold the column as text write it."""
    found = {own[key] for own in summaries if key in own}
    if len(found) > 1:
        raise InputError(f"The sites write column {name!r} as {sorted(found)}. Agree on one way.")
    return min(found, default=None)


def _is_identifier(summaries: Sequence[Message]) -> bool:
    """The rule for one table, as far as the sites' summaries of a column of numbers can tell."""
    withheld = sum(own.get("identifier", 0) for own in summaries)
    marks = [mark for own in summaries for mark in own.get("landmarks", ())]
    told = sum(size for _, size in marks)
    # A small site's measurements may be distinct by chance, so the most rows decide.
    if withheld > told:
        return True
    # The row numbers of one table that was dealt to the sites have gaps at each, but few in all.
    if not marks or not all(own.get("identifier") or own.get("distinct") for own in summaries):
        return False
    return too_distinct(withheld + told, withheld + told, max(marks)[0] - min(marks)[0] + 1)


def _even_edges(column: Column, declared: Sequence[Any]) -> list[float]:
    try:
        low, high = column.encode(pd.Series(list(declared)))
    except (ValueError, TypeError):
        low = high = np.nan
    if not (low < high and np.isfinite(high - low)):
        raise InputError(
            f"The range of {column.name!r} must be two {column.kind}s, the lower one first, "
            f"not {declared!r}."
        )
    return np.unique(np.linspace(low, high, _MOST_BINS + 1)[1:-1]).tolist()


def _edges_between(column: Column, landmarks: Sequence[tuple[float, int]]) -> list[float]:
    if not landmarks:
        return []
    marks, sizes = np.array(landmarks).T
    repeats = np.ceil(sizes * min(1, _SAMPLE_SIZE / sizes.sum())).astype(np.intp)
    inner = make_axis(0, column, marks.repeat(repeats), _MOST_BINS, min_count=1).edges
    assert inner is not None
    # A value that is rare at every site, such as a flag that is seldom set, lies beyond all marks.
    distinct = np.unique(marks)
    gaps = np.diff(distinct / 2) if len(distinct) > 1 else [0.5]
    with np.errstate(over="ignore"):
        edges = np.unique(np.append(inner, [distinct[0] - gaps[0], distinct[-1] + gaps[-1]]))
    return edges[np.isfinite(edges)].tolist()


def _settle(
    draft: Encoding, counted: Mapping[str, Sequence[Sequence[int]]], n_rows: int
) -> tuple[Encoding, dict[str, list[np.ndarray]]]:
    """Merge bins that hold few rows, and drop the columns that have only one slot left."""
    ignored = dict(draft.schema.ignored)
    columns, all_edges, tables = [], [], []
    for position, (column, edges) in enumerate(zip(draft.schema.columns, draft.edges, strict=True)):
        table = np.array([own[position] for own in counted.values()])
        if edges is not None:
            kept = _cuts(table.sum(axis=0)[:-1])
            edges = [edges[cut] for cut in kept]
            starts = [0, *(cut + 1 for cut in kept), table.shape[1] - 1]
            table = np.add.reduceat(table, starts, axis=1)
        if np.count_nonzero(table.sum(axis=0)) < 2:
            ignored[column.name] = "constant, or nearly so"
        else:
            usual = _usual(edges, table.sum(axis=0), n_rows)
            columns.append(replace(column, usual=usual))
            all_edges.append(edges)
            tables.append(table)
    encoding = replace(
        draft,
        schema=Schema(draft.schema.names, tuple(columns), ignored),
        edges=all_edges,
        counts=[table.sum(axis=0).tolist() for table in tables],
    )
    return encoding, {name: [table[row] for table in tables] for row, name in enumerate(counted)}


def _usual(edges: Sequence[float] | None, counts: np.ndarray, n_rows: int) -> Usual:
    """From the shared bins. The rows that none of them counts have a category without a name."""
    missing = counts[-1] / n_rows
    if edges is None:
        return Usual(rounded_share(missing), rounded_share(1 - counts.sum() / n_rows))
    if len(edges) < 2:
        return Usual(rounded_share(missing))
    # The values of the outer bins may lie anywhere beyond their edges.
    outer = (counts[0] + counts[-2]) / n_rows
    return replace(usual_numbers(np.array(edges), missing), strange=rounded_share(outer))


def _cuts(counts: np.ndarray) -> list[int]:
    """The edges that leave `MIN_COUNT` rows in every bin; among empty bins, the middle one."""
    below, cuts, last = counts.cumsum()[:-1], [], 0
    for rows in np.unique(below):
        if min(rows - last, counts.sum() - rows) >= MIN_COUNT:
            alike = np.flatnonzero(below == rows)
            cuts.append(int(alike[len(alike) // 2]))
            last = rows
    return cuts
