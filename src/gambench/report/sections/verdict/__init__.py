"""The verdict: whether the run replicates the papers, and which differences are real."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gambench.render import Section
from gambench.report.comparison import Comparison
from gambench.report.effects import Fits
from gambench.report.published import read_published, replaced_datasets
from gambench.report.sections.verdict.consistency import consistency_sections
from gambench.report.sections.verdict.paired_tests import paired_tests_section
from gambench.report.sections.verdict.published_pairs import match_pairs, published_pairs_section
from gambench.report.sections.verdict.published_scores import match_scores, published_section
from gambench.report.sections.verdict.published_shapes import (
    published_shapes_section,
    store_shape_matches,
    stored_shape_matches,
)
from gambench.report.sections.verdict.ranks import ranks_section
from gambench.report.sections.verdict.recovery import recovery_section
from gambench.report.sections.verdict.targets import targets_section


def verdict_sections(
    comparison: Comparison,
    fits: Mapping[str, Fits],
    published: Sequence[Path] = (),
    shapes: Path | None = None,
) -> list[Section]:
    """`fits` are by data set. `published` and `shapes` are as for `write_report`."""
    replaced = replaced_datasets(comparison)
    scores = match_scores(comparison, read_published(comparison.results.root, published), replaced)
    pairs = match_pairs({name: own for name, own in fits.items() if name not in replaced})
    if shapes:
        store_shape_matches(comparison, fits, shapes)
    correlations, overlays = stored_shape_matches(comparison)
    sections = [
        targets_section(comparison, scores, pairs, correlations),
        recovery_section(comparison, fits),
        published_section(comparison, scores),
        published_pairs_section(comparison, pairs),
        published_shapes_section(comparison, correlations, overlays),
        ranks_section(comparison),
        paired_tests_section(comparison),
        *consistency_sections(comparison, fits),
    ]
    # Those that only say why they have no table come last.
    return sorted(sections, key=lambda section: not any(table.header for table in section.tables))
