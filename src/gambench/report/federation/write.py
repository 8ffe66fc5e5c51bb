"""Writing the federated experiment's tables and figures."""

import base64
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from gambench.benchmark.record import Results
from gambench.core.files import write_text
from gambench.report.federation.figures import sheets
from gambench.report.federation.findings import Findings
from gambench.report.grid import Grid


@dataclass(frozen=True)
class Section:
    """What the page shows. `figures` maps each title to its image, as a data address."""

    grids: list[Grid]
    figures: dict[str, str]


def write_federation(results: Results) -> Section | None:
    if results.run.federation is None:
        _remove_all_but(results.root, ())
        return None
    findings, tables = Findings(results), results.root / "tables"
    planned = [sheet for dataset in findings.datasets for sheet in sheets(findings, dataset)]
    _remove_all_but(results.root, [sheet.path for sheet in planned])
    write_text(tables / "federation.csv", findings.csv())
    grids = findings.grids()
    for stem, grid in grids.items():
        grid.write(tables, stem)
    figures = {}
    for sheet in planned:
        if sheet.panels:
            sheet.write()
        if (png := sheet.path.with_suffix(".png")).exists():
            image = base64.b64encode(png.read_bytes()).decode()
            figures[sheet.title] = f"data:image/png;base64,{image}"
    return Section(list(grids.values()), figures)


def _remove_all_but(root: Path, stems: Collection[Path]) -> None:
    """What these records no longer give must not pass for current."""
    for pattern in ("tables/federation*.*", "figures/*/federation_*"):
        for path in root.glob(pattern):
            if path.with_suffix("") not in stems:
                path.unlink()
