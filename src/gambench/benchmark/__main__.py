"""The commands that the workflow's rules call. Each imports only what it needs."""

import argparse
import gc
import json
import sys
from contextlib import nullcontext
from pathlib import Path

from gambench.benchmark import gpus, prepared, record, retries, staging
from gambench.benchmark.experiment import run_job
from gambench.benchmark.job import Job
from gambench.benchmark.run import Failure
from gambench.core.cards import load_cards
from gambench.errors import InputError


def check(args: argparse.Namespace) -> None:
    """Build the estimator of each job on standard input."""
    from gambench.benchmark.fitting import build

    for fields in json.load(sys.stdin):
        build(Job(**fields))


def make_table(args: argparse.Namespace) -> None:
    step = prepared.download if args.command == "download" else prepared.prepare
    card = load_cards(*args.cards).datasets[args.dataset]
    with retries.noting(args.root, *_failure(args), args.attempt):
        step(args.root, card, [args.data_dir, *args.cards])


def run(args: argparse.Namespace) -> None:
    job, root, (folder, failure) = args.job, args.root, _failure(args)
    if job.optional and retries.gives_up(folder, args.attempt, optional=True):
        print(retries.pass_over(root, job))
        return
    with (
        retries.noting(root, folder, failure, args.attempt),
        gpus.own_gpu(root / ".gpus", args.on_node) if args.gpu or args.on_node else nullcontext(),
        staging.resuming(root, job, args.checkpoint_seconds),
    ):
        # Imports make many objects and no garbage, so collecting during them only takes time.
        gc.disable()
        from gambench.benchmark.fitting import build
        from gambench.data import Dataset

        build(job)
        gc.freeze()
        gc.enable()
        result = run_job(job, Dataset.load(prepared.table(root, job.dataset)), root, args.threads)
    print(result.metrics or result.validation_metrics or f"{len(result.scores)} scores")


def died(args: argparse.Namespace) -> None:
    sys.exit(f"gambench: {retries.note_death(args.root, *_failure(args), args.status)}")


def _failure(args: argparse.Namespace) -> tuple[Path, Failure]:
    """Where the command's failure goes, and that failure without its reason."""
    job: Job | None = args.job
    if job:
        return record.job_folder(args.root, *job.place), Failure(*job.place, job.key, "")
    folder = record.dataset_failure(args.root, args.dataset).parent
    return folder, Failure(args.dataset, "", 0, "", "")


def main() -> None:
    commands = {"check": check, "download": make_table, "prepare": make_table}
    commands |= {"run": run, "died": died}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--job", type=lambda text: Job(**json.loads(text)), help="as JSON")
    parser.add_argument("--dataset")
    parser.add_argument("--root", type=Path)
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--cards", type=Path, action="append", default=[])
    for name in ("--threads", "--attempt", "--status"):
        parser.add_argument(name, type=int, default=1)
    parser.add_argument("--gpu", type=int, default=0, help="1 if the job is to use a GPU")
    parser.add_argument("--checkpoint-seconds", type=float, default=60)
    parser.add_argument("--on-node", action="store_true")
    args = parser.parse_args()
    # A card may name code that lies beside it.
    sys.path.extend(map(str, args.cards))
    try:
        commands[args.command](args)
    except InputError as error:
        sys.exit(f"gambench: {error}")


if __name__ == "__main__":
    main()
