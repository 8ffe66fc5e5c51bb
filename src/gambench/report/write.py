"""Writing a results folder's tables, figures and page, and saying so in the terminal."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gambench.benchmark.record import Results, cell_folder, read_results
from gambench.benchmark.run import Failure
from gambench.core.files import require_writable, write_text
from gambench.report import formats
from gambench.report.federation.findings import Findings
from gambench.report.studies.tables import study_summary
from gambench.report.table import dataset_table, log_loss_table, parts, score_table, time_table

_TABLES = {"scores": score_table, "log_loss": log_loss_table, "fit_seconds": time_table}
_WIDEST = 160


@dataclass(frozen=True)
class Summary:
    """`text` is for the terminal. `failures` are the folds that should have a score and have none.

    Those without data or too large are not among them, nor those that a kept run never ran.
    """

    text: str
    failures: tuple[Failure, ...]


def write_report(
    results_dir: str | Path,
    *,
    n_jobs: int = 1,
    width: int | None = None,
    published: Sequence[Path] = (),
    shapes: Path | None = None,
) -> Summary:
    """Write scores.csv, tables/, figures/ and, last, report.html, drawing in `n_jobs` processes.

    `published` and `shapes` are files of published scores and main effects to set beside ours.
    """
    # Matplotlib takes longer to import than all of `terminal_summary` takes to run.
    from gambench.benchmark.summaries import Explanations
    from gambench.report.averages import weights_csv
    from gambench.report.federation.write import write_federation
    from gambench.report.figures import draw_all
    from gambench.report.page import render_page
    from gambench.report.studies.write import write_studies
    from gambench.report.style import model_styles
    from gambench.report.verdict.published import read_published
    from gambench.report.verdict.write import write_verdict

    results = read_results(Path(results_dir))
    root = results.root
    require_writable(root)
    if _has_only_scores(results):
        write_federation(results)
        return _summary(results, width)
    read_published(root, published)  # A bad row is refused before anything is written.
    write_text(root / "scores.csv", formats.scores_csv(results))
    write_text(root / "tables" / "weights.csv", weights_csv(results))
    _write_tables(results)
    styles = model_styles(score_table(results).rows)

    def write_sections(explanations: Explanations) -> tuple[str, str]:
        verdict = write_verdict(results, styles, explanations, published, shapes)
        return verdict, write_studies(results)

    drawn, sections = draw_all(results, styles, n_jobs, write_sections)
    importances = [
        [item.dataset.name, model, term.name, float(mean), float(sd)]
        for item in drawn
        for term in item.effects.importances
        for model, (mean, sd) in term.by_model.items()
    ]
    header = ["dataset", "model", "term", "importance", "sd"]
    write_text(root / "tables" / "importances.csv", formats.csv_text([header, *importances]))
    page = render_page(results, drawn, styles, write_federation(results), *sections)
    write_text(root / "report.html", page)
    return _summary(results, width)


def is_drawn(results: Results) -> bool:
    """Whether scores.csv has these results, and the page, which is written last, is whole."""
    scores, page = results.root / "scores.csv", results.root / "report.html"
    return (
        scores.exists()
        and scores.read_bytes() == formats.scores_csv(results).encode()
        and page.exists()
        and page.read_bytes().rstrip().endswith(b"</html>")
    )


def _has_only_scores(results: Results) -> bool:
    """Whether the folder came without its cells, so that its scores could not be made again."""
    path = results.root / "scores.csv"
    if results.records or not path.exists() or {f.kind for f in results.failures} != {"unfinished"}:
        return False
    if any(
        cell_folder(results.root, f.dataset, f.model, f.fold).exists() for f in results.failures
    ):
        return False
    scores = path.read_bytes()
    return any(f"\n{f.dataset},{f.model},".encode() in scores for f in results.failures)


def _write_tables(results: Results) -> None:
    """tables/ has every cell, and a folder for each of a preset's several tables."""
    tables = results.root / "tables"
    folders = {tables: results} | {tables / name: part for name, part in parts(results).items()}
    for name, make in _TABLES.items():
        made = {folder: table for folder, part in folders.items() if (table := make(part))}
        for suffix, render in formats.BY_SUFFIX.items():
            file = f"{name}.{suffix}"
            for path in (tables / file, *tables.glob(f"*/{file}")):
                if path.parent not in made:
                    path.unlink(missing_ok=True)
            for folder, table in made.items():
                write_text(folder / file, render(table))


def terminal_summary(results_dir: str | Path, width: int | None = None) -> Summary:
    """What `write_report` returns, without drawing or writing anything."""
    return _summary(read_results(Path(results_dir)), width)


def _summary(results: Results, width: int | None) -> Summary:
    width = width or min(shutil.get_terminal_size((100, 0)).columns, _WIDEST)
    text = "\n".join(_as_text(part, width) for part in parts(results).values() or [results])
    failures = results.failures
    if _has_only_scores(results):
        text, failures = "The cells' records are not here, so their scores stay as they are.\n", ()
    if results.run.federation:
        findings = Findings(results)
        text, failures = f"{text}\n{findings.targets().text()}", (*failures, *findings.failures)
    if results.run.studies:
        studies, missing = study_summary(results)
        text, failures = f"{text}\n{studies}", (*failures, *missing)
    faults = ("failed",) if results.run.kept else ("failed", "unfinished")
    failures = tuple(failure for failure in failures if failure.kind in faults)
    places = {"Tables": "tables", "Figures": "figures", "Report": "report.html"}
    lines = [
        f"{what + ':':9}{results.root / name}"
        for what, name in places.items()
        if (results.root / name).exists()
    ]
    return Summary("\n".join([text, *lines]).rstrip(), failures)


def _as_text(results: Results, width: int) -> str:
    first, *others = results.run.datasets
    if others or not results.records:
        return formats.as_text(score_table(results), width)
    return formats.as_text(dataset_table(results, first, "fit_seconds"), width)
