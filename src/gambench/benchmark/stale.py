"""Outputs that Snakemake would take as done, though they are damaged or out of date."""

from collections.abc import Iterator
from pathlib import Path

from gambench.benchmark import prepared, record, reference, trials
from gambench.benchmark.agenda import Agenda
from gambench.benchmark.record import Results
from gambench.benchmark.search import read_trial
from gambench.benchmark.studies.outcomes import stale_outcomes
from gambench.core.files import is_intact


def stale_outputs(agenda: Agenda) -> list[Path]:
    """One output of each job that has to run again."""
    root, run = agenda.plan.root, agenda.run
    results = record.collect(root, run)
    paths = [*_records(results), *_search_trials(agenda), *_tables(agenda, results)]
    borrowed = agenda.plan.config.reference
    # The job that writes the run also copies the reference in.
    if not record.holds(root / record.RUN, run) or (
        borrowed and not reference.is_copied_in(borrowed, root)
    ):
        paths.append(root / record.RUN)
    return paths


def _records(results: Results) -> Iterator[Path]:
    root, run = results.root, results.run
    paths = [
        record.cell_folder(root, f.dataset, f.model, f.fold) / record.RECORD
        for f in results.failures
    ]
    for failure in trials.read_trials(root, run)[1]:
        paths.append(trials.trial_folder(root, failure.dataset, failure.fold) / trials.TRIAL)
    return (path for path in (*paths, *stale_outcomes(root, run)) if path.exists())


def _search_trials(agenda: Agenda) -> Iterator[Path]:
    """Absent ones too, which Snakemake would not miss once their cell is done."""
    for cell in agenda.cells():
        searched = agenda.search_trials(cell.dataset, cell.model, cell.fold)
        yield from (path for path, trial in searched.items() if not read_trial(path, trial.key))


def _tables(agenda: Agenda, results: Results) -> Iterator[Path]:
    """An absent table spoils no result, and is made again when a job needs it."""
    root = results.root
    for name, card in agenda.plan.datasets.items():
        table, note = prepared.table(root, name), prepared.read_note(root, name)
        if note is None:
            current = False
        elif note.fingerprint:
            current = note.fingerprint == card.fingerprint()
        else:
            # Only the cells that were trained on it can vouch for a table without a fingerprint.
            current = any(r.dataset == name and not results.is_kept(r) for r in results.records)
        if not current or (table.exists() and not is_intact(table)):
            yield from (path for path in (prepared.sources(root, name), table) if path.exists())
