"""The commands that the workflow's rules call. Each imports only what it needs."""

import argparse
import gc
import json
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gambench.atomic import write_text
from gambench.benchmark import record
from gambench.benchmark.cell import Cell
from gambench.benchmark.record import Failure
from gambench.errors import InputError


def check(args: argparse.Namespace) -> None:
    from gambench.benchmark.fitting import build

    for cell in json.load(sys.stdin):
        build(Cell(**cell))
    if args.gpu:
        from gambench.nn.runtime import resolve_device

        resolve_device("cuda")
        if (xgboost := sys.modules.get("xgboost")) and not xgboost.build_info()["USE_CUDA"]:
            raise InputError(
                "device='cuda' was asked for, but this XGBoost is built for the CPU only. Run "
                "'pip uninstall xgboost-cpu', then 'pip install --no-deps xgboost'."
            )


def plan(args: argparse.Namespace) -> None:
    write_text(args.root / record.RUN, args.spec)


def data(args: argparse.Namespace) -> None:
    """Download, which notes where the checked file lies, or prepare, which reads it."""
    from gambench.cards import load_cards
    from gambench.data.download import fetch

    card = load_cards(*args.cards).datasets[args.dataset]
    failure = Failure(card.name, "", 0, "", "")
    with _noting(failure, record.dataset_failure(args.root, card.name)):
        folders = [args.data_dir, *args.cards]
        file = fetch(card.name, card.source, folders) if card.source else None
        if args.job == "download":
            write_text(args.output, f"{file or card.loader}\n")
        else:
            from gambench.data.dataset import prepare

            prepare(card, file).save(args.output)


def train(args: argparse.Namespace) -> None:
    from filelock import FileLock

    cell, folder, failure = _cell(args)
    folder.mkdir(parents=True, exist_ok=True)
    # A job can outlive a Snakemake that was killed, and then meet its own successor.
    with FileLock(folder / ".lock"), _noting(failure, folder / record.FAILURE):
        for name in (record.RECORD, record.MODEL):
            (folder / name).unlink(missing_ok=True)
        # Imports make many objects and no garbage, so collecting during them only takes time.
        gc.disable()
        from gambench.benchmark.fitting import build
        from gambench.benchmark.train import run_cell
        from gambench.data import Dataset

        build(cell)
        gc.freeze()
        gc.enable()
        dataset = Dataset.load(args.input)
        if cell.validation == "averages":
            from gambench.benchmark.average import run_average

            print(run_average(cell, dataset, args.root).metrics)
        else:
            print(run_cell(cell, dataset, folder, args.threads).metrics)


def federate(args: argparse.Namespace) -> None:
    from gambench.benchmark import trials
    from gambench.benchmark.federation import run_trial
    from gambench.data import Dataset

    spec = trials.TrialSpec(**json.loads(args.spec))
    folder = trials.trial_folder(args.root, spec.dataset, spec.fold)
    failure = Failure(spec.dataset, trials.FOLDER, spec.fold, spec.key, "")
    with _noting(failure, folder / record.FAILURE):
        run_trial(spec, Dataset.load(args.input), folder)


def died(args: argparse.Namespace) -> None:
    """Say why a training job failed, and note it if the job had no chance to."""
    _, folder, failure = _cell(args)
    reason = f"The job ended with status {args.status}."
    if args.status - 128 in signal.valid_signals():
        reason = f"The job was ended by signal {args.status - 128}."
    if args.status - 128 == signal.SIGKILL:
        reason += " The system does that when memory runs out."
    if not (folder / record.FAILURE).exists():
        record.save(replace(failure, reason=reason), folder / record.FAILURE)
    sys.exit(f"gambench: {record.load(Failure, folder / record.FAILURE).reason}")


def report(args: argparse.Namespace) -> None:
    from gambench.report import write_report

    if write_report(args.root, n_jobs=args.threads).failures:
        sys.exit(1)


def _cell(args: argparse.Namespace) -> tuple[Cell, Path, Failure]:
    cell = Cell(**json.loads(args.spec))
    folder = record.cell_folder(args.root, cell.dataset, cell.model, cell.fold)
    return cell, folder, Failure(cell.dataset, cell.model, cell.fold, cell.key, "")


@contextmanager
def _noting(failure: Failure, path: Path) -> Iterator[None]:
    """Leave the reason at `path` if the block fails: Snakemake deletes a failed job's outputs."""
    path.unlink(missing_ok=True)
    try:
        yield
    except InputError as error:
        record.save(replace(failure, reason=str(error)), path)
        raise
    except Exception as error:
        reason = traceback.format_exception_only(error)[0].strip()
        record.save(replace(failure, reason=reason), path)
        raise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = {"download": data, "prepare": data}
    jobs |= {job.__name__: job for job in (check, plan, train, federate, died, report)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--spec", help="the cell, the trial or the run, as JSON")
    parser.add_argument("--dataset")
    for name in ("--root", "--data-dir", "--input", "--output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--cards", type=Path, action="append", default=[])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--status", type=int)
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    # A card may name code that lies beside it.
    sys.path.extend(map(str, args.cards))
    try:
        jobs[args.job](args)
    except InputError as error:
        sys.exit(f"gambench: {error}")


if __name__ == "__main__":
    main()
