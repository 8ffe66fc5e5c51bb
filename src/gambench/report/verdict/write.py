"""Writing the verdict's tables and figures, and its section of the page."""

import base64
from collections.abc import Sequence
from pathlib import Path

from gambench.benchmark.record import Results
from gambench.benchmark.summaries import Explanations
from gambench.core.files import write_text
from gambench.report.canvas import svg
from gambench.report.formats import csv_text
from gambench.report.studies.scores import study_scores
from gambench.report.style import Styles
from gambench.report.templating import render
from gambench.report.verdict.beside import published_part, set_beside
from gambench.report.verdict.consistency import consistency_parts
from gambench.report.verdict.measured import Measured
from gambench.report.verdict.paired import paired_part
from gambench.report.verdict.pairs import compare_pairs, pairs_part
from gambench.report.verdict.part import Part
from gambench.report.verdict.published import read_published
from gambench.report.verdict.ranking import ranking_part
from gambench.report.verdict.recovery import recovery_part
from gambench.report.verdict.shapes import (
    FIGURE,
    compare_shapes,
    figure_path,
    kept_shapes,
    shapes_part,
)
from gambench.report.verdict.targets import targets_part


def write_verdict(
    results: Results,
    styles: Styles,
    explanations: Explanations,
    published: Sequence[Path] = (),
    shapes: Path | None = None,
) -> str:
    """Write tables/verdict_* and the figures of that name, and return the section's HTML.

    `published` are files of the user's published scores, and `shapes` one of published shapes.
    """
    root, measured = results.root, Measured(results, explanations)
    studies = study_scores(results)
    scores = [set_beside(score, measured, studies) for score in read_published(root, published)]
    if shapes is not None:
        compare_shapes(shapes, measured, styles)
    pairs, likenesses = compare_pairs(measured), kept_shapes(results)
    of_shapes = shapes_part(likenesses, measured)
    parts = [
        targets_part(scores, pairs, likenesses, measured),
        recovery_part(measured, styles),
        published_part(scores, measured),
        pairs_part(pairs, measured),
        of_shapes,
        ranking_part(measured, styles),
        paired_part(measured),
        *consistency_parts(measured, styles),
    ]
    parts.sort(key=lambda part: not part.grids)
    _remove_earlier(root)
    for part in parts:
        _write(part, root / "tables")

    overlays = [
        figure_path(root, dataset).with_suffix(".png")
        for dataset in dict.fromkeys(item.dataset for item in likenesses)
    ]
    images = [base64.b64encode(path.read_bytes()).decode() for path in overlays if path.exists()]
    return render(
        "verdict.html",
        parts=[part for part in parts if part.findings or part.grids],
        images={of_shapes.stem: images},
        svg=svg,
    )


def _remove_earlier(root: Path) -> None:
    """What these records no longer give must not pass for current."""
    for pattern in ("tables/verdict_*.*", "figures/verdict_*.*", "figures/*/verdict_*"):
        for path in root.glob(pattern):
            if path.stem != FIGURE:
                path.unlink()


def _write(part: Part, folder: Path) -> None:
    stem = f"verdict_{part.stem}"
    if part.lines:
        rows = [list(line.values()) for line in part.lines]
        write_text(folder / f"{stem}.csv", csv_text([list(part.lines[0]), *rows]))
    if part.grids:
        write_text(folder / f"{stem}.md", "\n".join(grid.markdown() for grid in part.grids))
        write_text(folder / f"{stem}.tex", "\n".join(grid.latex() for grid in part.grids))
    for sheet in part.sheets:
        sheet.write()
