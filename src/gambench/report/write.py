"""Writing a results folder's tables, figures and page, and saying so in the terminal."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gambench.benchmark.record import Results, job_folder, read_results
from gambench.benchmark.run import Failure
from gambench.core.files import require_writable, write_text
from gambench.render.csv import csv_text
from gambench.render.terminal import section_text, table_text
from gambench.report.comparison import Comparison
from gambench.report.experiments import experiment_tabs
from gambench.report.sections.scores import dataset_table, every_score, ranked_table

_WIDEST = 160
_OUTPUTS = {"Tables:": "tables", "Figures:": "figures", "Report:": "report.html"}
# What counts as the report's own in a folder that has no list of the files written to it.
_USUAL_FILES = r"""(?x)
    tables/(.+/)?(scores|log_loss|fit_seconds|federation\w*|(verdict|study)_\w+)\.(csv|md|tex|txt)
  | figures/.+/(speed|diagnostics|average|importances|pairs|shapes(_\d|_class\d+)?)\.(png|pdf)
  | figures/(.+/)?(federation|verdict|study)_[\w-]+\.(png|pdf)
"""


@dataclass(frozen=True)
class Summary:
    """What a report says in the terminal.

    Attributes
    ----------
    text : str
        The tables of scores, and where the files are.
    failures : tuple of Failure
        The folds that should have a score and have none. Those without data or too large are not
        among them, nor those that a kept run never ran.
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
    """Write a run's `scores.csv`, `tables/`, `figures/` and `report.html` from its records.

    Nothing is trained or downloaded. The same records and libraries give the same bytes. Tables
    and figures that an earlier report wrote, and this one does not, are removed.

    Figure files have the shapes of up to 36 features (12 for each of 10 classes), each with its 16
    commonest categories, in the scripts of DejaVu Sans. The page has up to 600 shapes and 600 pairs
    a data set. `tables/importances.csv` lists every term. In CSV, text that a spreadsheet would run
    as a formula gets a leading apostrophe. LaTeX tables are UTF-8, and need booktabs and graphicx.

    Parameters
    ----------
    results_dir : str or Path
        The folder of a run, or a kept folder.
    n_jobs : int
        How many processes draw.
    width : int, optional
        Of the summary's text, in characters. By default the terminal's.
    published : sequence of Path
        Files of published scores to set beside the run's.
    shapes : Path, optional
        A file of published main effects to correlate with the run's.

    Returns
    -------
    Summary

    Examples
    --------
    >>> summary = write_report("results/quick", n_jobs=2)  # doctest: +SKIP
    >>> print(summary.text)  # doctest: +SKIP
    """
    # Matplotlib takes longer to import than all of `terminal_summary` takes to run.
    from gambench.render.files import write_files
    from gambench.render.html import page_html
    from gambench.report.contents import file_sections, report_tabs

    results = read_results(Path(results_dir))
    root, comparison = results.root, Comparison(results)
    require_writable(root)
    if not _has_only_scores(results):
        tabs = report_tabs(comparison, published, shapes, n_jobs)
        write_text(root / "scores.csv", csv_text(every_score(results)))
        write_files(root, file_sections(comparison, tabs), n_jobs=n_jobs, unlisted=_USUAL_FILES)
        page = page_html(comparison.label, tabs, root, alert=_alert(results), n_jobs=n_jobs)
        write_text(root / "report.html", page)
    return _summary(comparison, width)


def terminal_summary(results_dir: str | Path, width: int | None = None) -> Summary:
    """What `write_report` returns, without drawing or writing anything.

    Parameters
    ----------
    results_dir, width
        As for `write_report`.

    Returns
    -------
    Summary

    Examples
    --------
    >>> print(terminal_summary("results/quick").text)  # doctest: +SKIP
    """
    return _summary(Comparison(read_results(Path(results_dir))), width)


def is_drawn(results: Results) -> bool:
    """Whether scores.csv has these results, and the page, which is written last, is whole."""
    scores, page = results.root / "scores.csv", results.root / "report.html"
    return (
        scores.exists()
        and scores.read_bytes() == csv_text(every_score(results)).encode()
        and page.exists()
        and page.read_bytes().rstrip().endswith(b"</html>")
    )


def _has_only_scores(results: Results) -> bool:
    """Whether the folder came without its cells, so that its scores could not be made again."""
    path, failures = results.root / "scores.csv", results.failures
    if results.records or not path.exists() or {f.kind for f in failures} != {"unfinished"}:
        return False
    if any(job_folder(results.root, f.dataset, f.model, f.fold).exists() for f in failures):
        return False
    scores = path.read_bytes()
    return any(f"\n{f.dataset},{f.model},".encode() in scores for f in failures)


def _alert(results: Results) -> str:
    if n_failed := sum(failure.kind == "failed" for failure in results.failures):
        return (
            f"{n_failed} of the planned fits failed. The notes under the tables give the reasons."
        )
    return ""


def _summary(comparison: Comparison, width: int | None) -> Summary:
    results = comparison.results
    width = width or min(shutil.get_terminal_size((100, 0)).columns, _WIDEST)
    texts = [_scores_text(own, width) for own in comparison.by_table().values()]
    failures = results.failures
    if _has_only_scores(results):
        texts = ["The cells' records are not here, so their scores stay as they are.\n"]
        failures = ()
    texts += [section_text(own, width) for tab in experiment_tabs(results) for own in tab.sections]
    for what, name in _OUTPUTS.items():
        if (results.root / name).exists():
            texts.append(f"{what:9}{results.root / name}")
    faults = ("failed",) if results.run.kept else ("failed", "unfinished")
    failures = tuple(f for f in (*failures, *results.study_failures) if f.kind in faults)
    return Summary("\n".join(texts).rstrip(), failures)


def _scores_text(comparison: Comparison, width: int) -> str:
    first, *others = comparison.datasets
    ranked = ranked_table(comparison) if others or not comparison.results.records else None
    return table_text(ranked or dataset_table(comparison, first, "fit_seconds"), width)
