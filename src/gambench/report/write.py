"""Writing a results folder's tables, figures and page, and saying so in the terminal."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from gambench.atomic import write_text
from gambench.benchmark.record import Failure, Results, read_results
from gambench.report import formats
from gambench.report.federation.findings import Findings
from gambench.report.table import dataset_table, log_loss_table, score_table, time_table

_WIDEST = 160


@dataclass(frozen=True)
class Summary:
    """`text` is for the terminal. `failures` are the planned folds that gave no score."""

    text: str
    failures: tuple[Failure, ...]


def write_report(results_dir: str | Path, *, n_jobs: int = 1, width: int | None = None) -> Summary:
    """Write scores.csv, tables/, figures/ and, last, report.html, drawing in `n_jobs` processes."""
    # Matplotlib takes longer to import than all of `terminal_summary` takes to run.
    from gambench.report.averages import weights_csv
    from gambench.report.federation.write import write_federation
    from gambench.report.figures import draw_all
    from gambench.report.page import render_page
    from gambench.report.style import model_styles

    results = read_results(Path(results_dir))
    root, scores = results.root, score_table(results)
    write_text(root / "scores.csv", formats.scores_csv(results))
    tables = {"scores": scores, "log_loss": log_loss_table(results)}
    for name, table in (tables | {"fit_seconds": time_table(results)}).items():
        for suffix, render in formats.BY_SUFFIX.items():
            path = root / "tables" / f"{name}.{suffix}"
            if table:
                write_text(path, render(table))
            else:
                path.unlink(missing_ok=True)
    write_text(root / "tables" / "weights.csv", weights_csv(results))

    styles = model_styles(scores.rows)
    drawn = draw_all(results, styles, n_jobs)
    importances = [
        [item.dataset.name, model, term.name, float(mean), float(sd)]
        for item in drawn
        for term in item.effects.importances
        for model, (mean, sd) in term.by_model.items()
    ]
    header = ["dataset", "model", "term", "importance", "sd"]
    write_text(root / "tables" / "importances.csv", formats.csv_text([header, *importances]))
    write_text(root / "report.html", render_page(results, drawn, styles, write_federation(results)))
    return _summary(results, width)


def terminal_summary(results_dir: str | Path, width: int | None = None) -> Summary:
    """What `write_report` returns, without drawing or writing anything."""
    return _summary(read_results(Path(results_dir)), width)


def _summary(results: Results, width: int | None) -> Summary:
    first, *others = results.run.datasets
    table = score_table(results) if others else dataset_table(results, first, "fit_seconds")
    text = formats.as_text(table, width or min(shutil.get_terminal_size((100, 0)).columns, _WIDEST))
    failures = results.failures
    if results.run.federation:
        findings = Findings(results)
        text, failures = f"{text}\n{findings.targets().text()}", (*failures, *findings.failures)
    places = {"Tables": "tables", "Figures": "figures", "Report": "report.html"}
    lines = [
        f"{what + ':':9}{results.root / name}"
        for what, name in places.items()
        if (results.root / name).exists()
    ]
    return Summary("\n".join([text, *lines]).rstrip(), failures)
