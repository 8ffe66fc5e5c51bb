"""The commands that the workflow's rules call. Each imports only what it needs."""

import argparse
import gc
import json
import os
import shutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gambench.benchmark import attempts, gpus, prepared, publishing, record, search, trials
from gambench.benchmark.cell import Cell
from gambench.benchmark.costs import can_use_gpu
from gambench.benchmark.run import Failure
from gambench.core.checkpoints import checkpoints
from gambench.core.files import write_text
from gambench.errors import InputError

if TYPE_CHECKING:
    from gambench.data import Dataset


def check(args: argparse.Namespace) -> None:
    from gambench.benchmark.fitting import build

    if args.published or (args.root / "published.csv").exists():
        from gambench.report.published import read_published

        read_published(args.root, args.published)
    for cell in json.load(sys.stdin):
        build(Cell(**cell))


def plan(args: argparse.Namespace) -> None:
    """The run comes on standard input, since it can be too long for a command line."""
    if args.reference:
        from gambench.benchmark.reference import copy_in

        copy_in(args.reference, args.root)
    write_text(args.root / record.RUN, sys.stdin.read())


def data(args: argparse.Namespace) -> None:
    """Download, which notes where the checked files lie, or prepare, which reads them."""
    from gambench.core.cards import load_cards
    from gambench.data.download import fetch_all

    folders = [args.data_dir, *args.cards]
    card = load_cards(*args.cards).datasets[args.dataset]
    with attempts.noting(args.root, *_place(args), args.attempt):
        files = fetch_all(card, folders)
        with publishing.replacing_files(args.root, args.root / "data") as staged:
            if args.job == "download":
                lines = "".join(f"{file}\n" for file in files) or f"{card.loader}\n"
                write_text(staged / f"{card.name}.source", lines)
            else:
                from gambench.data.preparing import prepare

                dataset = prepare(card, *files)
                dataset.save(staged / f"{card.name}.arrow")
                note = prepared.note_of(dataset.X, args.fingerprint)
                write_text(staged / f"{card.name}.size", json.dumps(note))


def train(args: argparse.Namespace) -> None:
    cell = Cell(**json.loads(args.spec))
    with _writing(args, cell) as (dataset, staged):
        from gambench.benchmark.train import run_cell

        if cell.validation == "averages":
            from gambench.benchmark.average import run_average

            result = run_average(cell, dataset, args.root, staged)
        elif args.search:
            settings, how = search.choose(args.root, cell, **json.loads(args.search))
            result = run_cell(replace(cell, settings=settings), dataset, staged, args.threads)
            record.save(replace(result, search=how), staged / record.RECORD)
        else:
            result = run_cell(cell, dataset, staged, args.threads)
        print(result.metrics)


def trial(args: argparse.Namespace) -> None:
    """One trial of a search. If it cannot be run, its file says why, and the search goes on."""
    cell = Cell(**json.loads(args.spec))
    path = search.trial_file(args.root, cell.dataset, cell.model, cell.fold, args.number)
    publishing.stop_if_superseded(args.root)
    reason = f"It ran out of memory or time, or was stopped, {attempts.TRIAL_RETRIES} times."
    tried = search.Tried(cell.key, reason=reason, settings=cell.settings)
    with _resuming(args, f"trial-{cell.fold}-{cell.key}"):
        try:
            if args.attempt <= attempts.TRIAL_RETRIES:
                with _loaded(args, cell) as dataset:
                    from gambench.benchmark.train import try_settings

                    tried = try_settings(cell, dataset, args.threads)
        except Exception as error:
            if attempts.may_pass(error):
                raise
            traceback.print_exc()
            tried = replace(tried, reason=attempts.reason_for(error))
        publishing.stop_if_superseded(args.root)
        record.save(tried, path)
    print(tried.metrics or tried.reason)


def federate(args: argparse.Namespace) -> None:
    with _writing(args, None) as (dataset, staged):
        from gambench.benchmark.federation import run_trial

        run_trial(trials.TrialSpec(**json.loads(args.spec)), dataset, staged)


def study(args: argparse.Namespace) -> None:
    from gambench.benchmark.studies.plan import StudyJob

    job = StudyJob.from_json(args.spec)
    with _writing(args, job.cell) as (dataset, staged):
        from gambench.benchmark.studies.running import run_study

        run_study(job, dataset, staged, args.threads)


def died(args: argparse.Namespace) -> None:
    sys.exit(f"gambench: {attempts.note_death(args.root, *_place(args), args.status)}")


def report(args: argparse.Namespace) -> None:
    from gambench.report import write_report

    if write_report(args.root, n_jobs=args.threads, published=args.published).failures:
        sys.exit(1)


def _place(args: argparse.Namespace) -> tuple[Path, Failure]:
    """Where the job's failure goes, and that failure without its reason."""
    if args.dataset:
        folder = record.dataset_failure(args.root, args.dataset).parent
        return folder, Failure(args.dataset, "", 0, "", "")
    spec = json.loads(args.spec)
    if "study" in spec:
        from gambench.benchmark.studies.plan import StudyJob

        folder, spec = StudyJob.from_json(args.spec).folder(args.root), spec["cell"]
    else:
        model = spec.get("model", trials.FOLDER)
        folder = record.cell_folder(args.root, spec["dataset"], model, spec["fold"])
    return folder, Failure(spec["dataset"], folder.parent.name, spec["fold"], spec["key"], "")


@contextmanager
def _writing(args: argparse.Namespace, cell: Cell | None) -> Iterator[tuple["Dataset", Path]]:
    """The prepared table, and a folder that becomes the job's own if the block succeeds."""
    folder, failure = _place(args)
    with (
        attempts.noting(args.root, folder, failure, args.attempt),
        _resuming(args, f"{failure.dataset}-{failure.model}-{failure.fold}-{failure.key}"),
        publishing.replacing_folder(args.root, folder) as staged,
        _loaded(args, cell) as dataset,
    ):
        yield dataset, staged


@contextmanager
def _resuming(args: argparse.Namespace, name: str) -> Iterator[None]:
    """Checkpoints are no output, which Snakemake would delete. They go once the block succeeds."""
    folder = args.root / publishing.CHECKPOINTS / name
    with checkpoints(folder, args.checkpoint_seconds) as kept:
        yield
    if kept.seconds_restored:
        print(f"Resumed from a checkpoint, which saved {kept.seconds_restored:,.1f} s of training.")
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _loaded(args: argparse.Namespace, cell: Cell | None) -> Iterator["Dataset"]:
    """The prepared table, with the cell's libraries imported and its GPU chosen."""
    if args.on_node and "SLURM_JOB_ID" in os.environ:
        # SLURM names the GPUs that it has given, but need not hide the others.
        os.environ.setdefault(gpus.VISIBLE, "")
    shares = cell and can_use_gpu(cell) and not args.on_node
    with gpus.own_gpu(args.root / ".gpus") if shares else nullcontext():
        # Imports make many objects and no garbage, so collecting during them only takes time.
        gc.disable()
        from gambench.benchmark.fitting import build
        from gambench.data import Dataset

        if cell:
            build(cell)
        gc.freeze()
        gc.enable()
        yield Dataset.load(args.input)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = {"download": data, "prepare": data}
    jobs |= {j.__name__: j for j in (check, plan, train, trial, federate, study, died, report)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--spec", help="what to fit, as JSON")
    parser.add_argument("--search", help="a searched cell's metric and its trials' keys, as JSON")
    parser.add_argument("--dataset")
    parser.add_argument("--fingerprint", help="of the data set's card and files")
    for name in ("--root", "--data-dir", "--input", "--reference"):
        parser.add_argument(name, type=Path)
    for name in ("--cards", "--published"):
        parser.add_argument(name, type=Path, action="append", default=[])
    for name in ("--threads", "--attempt", "--number", "--status"):
        parser.add_argument(name, type=int, default=1)
    parser.add_argument("--checkpoint-seconds", type=float, default=60.0)
    parser.add_argument("--on-node", action="store_true")
    args = parser.parse_args()
    # A card may name code that lies beside it.
    sys.path.extend(map(str, args.cards))
    try:
        jobs[args.job](args)
    except InputError as error:
        sys.exit(f"gambench: {error}")


if __name__ == "__main__":
    main()
