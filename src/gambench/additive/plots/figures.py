"""Figures of one model: its terms, their importances, and one row's score."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gambench.additive.plots import draw
from gambench.additive.plots.scale import PAIR_CELLS, make_scale, table_at
from gambench.additive.tables import AdditiveTables, TermKey
from gambench.additive.term import Term
from gambench.core.schema import OTHER
from gambench.errors import InputError

_PANELS_ACROSS = 4
_PANEL_INCHES = (3.4, 2.7)
_MOST_CLASSES_OVERLAID = 10
_RAISES, _LOWERS = "#c0392b", "#2874a6"


def plot_terms(
    model: AdditiveTables, keys: Sequence[TermKey] | None, label: Any, most: int
) -> Figure:
    outputs = range(model.n_outputs) if label is None else [model.output_index(label)]
    shown = list(model.importances(label).index[:most] if keys is None else keys)
    terms = [model.terms[model.term_index(key)] for key in shown]
    if not terms:
        raise InputError("There is no term to plot.")
    notes = []
    if keys is None:
        terms.sort(key=lambda term: len(term.axes))
        if len(terms) < len(model.terms):
            notes.append(f"The {len(terms)} most important of {len(model.terms)} terms.")
    if len(outputs) > _MOST_CLASSES_OVERLAID:
        outputs = outputs[:_MOST_CLASSES_OVERLAID]
        notes.append(f"The first {len(outputs)} of {model.n_outputs} classes; pass label= for one.")

    across = min(_PANELS_ACROSS, len(terms))
    down = -(-len(terms) // across)
    size = (max(5.5, across * _PANEL_INCHES[0]), down * _PANEL_INCHES[1] + 0.8)
    figure = plt.figure(figsize=size, layout="constrained")
    for number, term in enumerate(terms):
        ax = figure.add_subplot(down, across, number + 1)
        if len(term.axes) == 2:
            _draw_pair(ax, model, term, outputs)
        else:
            _draw_main(ax, model, term, outputs)
    figure.supylabel(f"Effect on {_score_name(model, label)}", fontsize="medium")
    figure.suptitle(" ".join(notes), fontsize="medium")
    handles = _legend(model, terms, outputs)
    figure.legend(handles=handles, loc="outside lower center", ncols=across + 2, frameon=False)
    return figure


def _draw_main(ax: Axes, model: AdditiveTables, term: Term, outputs: Sequence[int]) -> None:
    columns = model.schema.columns
    scale = make_scale(columns[term.columns[0]], term.axes[0], term.counts)
    scores = table_at(term.scores, term, columns, [scale])
    band = None if term.spread is None else 2 * table_at(term.spread, term, columns, [scale])
    curves = [
        draw.Curve(scores[:, output], None if band is None else band[:, output], f"C{number}")
        for number, output in enumerate(outputs)
    ]
    draw.draw_shape(ax, scale, curves)


def _draw_pair(ax: Axes, model: AdditiveTables, pair: Term, outputs: Sequence[int]) -> None:
    """Of several classes, the one on which the pair has most effect."""
    columns = model.schema.columns
    sizes = np.tensordot(pair.counts, np.abs(pair.scores), 2)
    output = max(outputs, key=lambda k: sizes[k])
    # A main effect's finer axis knows better than the pair's where the rows are.
    bins = {axis.column: (axis, pair.counts.sum(1 - side)) for side, axis in enumerate(pair.axes)}
    bins |= {t.columns[0]: (t.axes[0], t.counts) for t in model.terms if len(t.axes) == 1}
    scales = [make_scale(columns[c], *bins[c], cells=PAIR_CELLS) for c in pair.columns]
    values = draw.mask_pair(
        table_at(pair.scores[..., output], pair, columns, scales),
        table_at(pair.counts, pair, columns, scales),
        scales,
    )
    image = draw.draw_heat_map(ax, scales, values, draw.colour_limit([values]))
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), extend="both")
    title = draw.plain(model.term_names[model.terms.index(pair)], 30)
    ax.set_title(title + (f"\nclass {_class_name(model, output)}" if len(outputs) > 1 else ""))


def _legend(model: AdditiveTables, terms: Sequence[Term], outputs: Sequence[int]) -> list:
    handles: list = []
    if mains := [term for term in terms if len(term.axes) == 1]:
        for number, output in enumerate(outputs if len(outputs) > 1 else ()):
            name = f"class {_class_name(model, output)}"
            handles.append(Line2D([], [], color=f"C{number}", label=name))
        if any(term.spread is not None for term in mains):
            handles.append(
                Patch(color="C0", alpha=0.25, linewidth=0, label="± 2 spreads of the ensemble")
            )
        handles.append(Patch(color="0.78", linewidth=0, label="density of rows"))
    if len(mains) < len(terms):
        grey = tuple(draw.PAIR_COLOURS.get_bad())
        handles.append(Patch(color=grey, label="in pairs: no rows near"))
    return handles


def plot_importances(model: AdditiveTables, label: Any, most: int, ax: Axes | None) -> Figure:
    importances = model.importances(label)
    shown = importances[:most]
    ax = _rows_of_bars(ax, [draw.plain(name) for name in shown.index])
    ax.barh(range(len(shown)), shown, color="C0")
    ax.set_xlabel(f"Mean absolute effect on {_score_name(model, label)}")
    if len(shown) < len(importances):
        ax.set_title(f"The {len(shown)} most important of {len(importances)} terms")
    return _figure_of(ax)


def plot_waterfall(
    model: AdditiveTables, X: Any, row: int, label: Any, most: int, ax: Axes | None
) -> Figure:
    frame = model.schema.named(X)
    if not -len(frame) <= row < len(frame):
        raise InputError(f"row={row} is not among the {len(frame):,} rows of X.")
    one = frame.iloc[[row]]
    if model.n_outputs > 1 and label is None:
        label = model.predict(one).tolist()[0]
    parts = model.contributions(one, label).to_numpy()[0]
    order = np.argsort(-np.abs(parts), kind="stable")
    steps = list(parts[order[:most]])
    names = [_describe(model, model.terms[index], one) for index in order[:most]]
    if len(rest := order[most:]):
        steps.append(parts[rest].sum())
        names.append(f"{len(rest)} other term{'s' * (len(rest) > 1)}")

    ends = np.cumsum([np.atleast_1d(model.intercept)[model.output_index(label)], *steps])
    ax = _rows_of_bars(ax, ["Intercept", *names, "Score"])
    places = np.arange(len(steps) + 2)
    colours = [_RAISES if step > 0 else _LOWERS for step in steps]
    ax.use_sticky_edges = False
    ax.barh(places[1:-1], steps, left=ends[:-1], height=0.7, color=colours)
    ax.vlines(ends, places[:-1], places[1:], color="0.5", linewidth=0.7, zorder=0)
    ax.plot(ends[[0, -1]], places[[0, -1]], "o", color="0.15")
    texts = [f"{ends[0]:.4g}", *(f"{step:+.3g}" for step in steps), f"{ends[-1]:.4g}"]
    rights = [ends[0], *np.maximum(ends[:-1], ends[1:]), ends[-1]]
    for text, right, place in zip(texts, rights, places, strict=True):
        signed = text.replace("-", "\N{MINUS SIGN}")
        ax.annotate(signed, (right, place), (6, 0), textcoords="offset points", va="center")
    ax.margins(x=0.15)
    ax.set_xlabel(f"Running total of {_score_name(model, label)}")
    if model.classes is not None:
        output = 1 if label is None else model.output_index(label)
        probability = model.predict_proba(one)[0, output]
        ax.set_title(f"Probability of {_class_name(model, output)}: {probability:.3g}")
    return _figure_of(ax)


def _describe(model: AdditiveTables, term: Term, one: pd.DataFrame) -> str:
    """Such as `age = 42 & sex = F`."""
    parts = []
    for column in (model.schema.columns[position] for position in term.columns):
        code = column.encode(one[column.name])[0]
        if np.isnan(code):
            value = "(missing)"
        elif column.kind == "category":
            named = code != column.other_code
            value = str(one[column.name].iloc[0])
            value += "" if named else f" {OTHER}" if column.pooled else " (unseen)"
        elif column.kind == "date":
            value = str(pd.Timestamp(round(code), unit="s")).removesuffix(" 00:00:00")
        else:
            value = f"{code:.6g}"
        parts.append(f"{draw.plain(column.name, 22)} = {draw.plain(value, 22)}")
    return " & ".join(parts)


def _rows_of_bars(ax: Axes | None, names: Sequence[str]) -> Axes:
    if ax is None:
        width = 5.5 + 0.075 * max(map(len, names), default=0)
        ax = plt.subplots(figsize=(width, 1.2 + 0.3 * len(names)), layout="constrained")[1]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def _class_name(model: AdditiveTables, position: int) -> str:
    assert model.classes is not None
    return draw.plain(str(model.classes[position]), 24)


def _score_name(model: AdditiveTables, label: Any) -> str:
    name = f"the {model.link.score_name}"
    if model.classes is None:
        return name
    if model.n_outputs == 1:
        return f"{name} of {_class_name(model, 1)}"
    if label is None:
        return f"the class {model.link.score_name}s"
    return f"{name} of class {_class_name(model, model.output_index(label))}"
