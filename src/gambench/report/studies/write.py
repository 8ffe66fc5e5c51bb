"""Writing the studies' tables and figures."""

from gambench.benchmark.record import Results
from gambench.core.files import write_text
from gambench.report.canvas import svg
from gambench.report.studies.figures import sheets
from gambench.report.studies.scores import Findings
from gambench.report.studies.tables import grids
from gambench.report.templating import render


def write_studies(results: Results) -> str:
    """Write the files, and return the inside of the page's section: empty without a study."""
    # What these records no longer give must not pass for current.
    for pattern in ("tables/study_*.*", "figures/study_*.*", "figures/*/study_*"):
        for path in results.root.glob(pattern):
            path.unlink()
    if not results.run.studies:
        return ""
    findings, folder = Findings(results), results.root / "tables"
    write_text(folder / "study_scores.csv", findings.csv())
    tables = grids(findings)
    for stem, grid in tables.items():
        grid.write(folder, stem)
    figures = []
    for number, sheet in enumerate(sheets(findings)):
        sheet.write()
        charts = [svg(panel, f"study-{number}-{k}") for k, panel in enumerate(sheet.panels)]
        figures.append((sheet, charts))
    return render("studies.html", grids=tables.values(), figures=figures)
