"""Running one job of a study, and leaving its record."""

from pathlib import Path

from gambench.benchmark import record
from gambench.benchmark.studies.multitask import compare_tasks
from gambench.benchmark.studies.outcomes import OUTCOME, Outcome
from gambench.benchmark.studies.plan import StudyJob
from gambench.benchmark.studies.self_supervision import learn_from_shares
from gambench.benchmark.studies.workbench import Workbench
from gambench.benchmark.train import library_versions
from gambench.core.checkpoints import active_checkpoints
from gambench.core.stopwatch import Stopwatch
from gambench.data import Dataset


def run_study(job: StudyJob, dataset: Dataset, folder: Path, threads: int = 1) -> Outcome:
    watch, bench = Stopwatch(), Workbench(job.cell, dataset, threads)
    if job.study == "multitask":
        scores = compare_tasks(bench, folder, **job.design)
    else:
        scores = learn_from_shares(bench, job.method, **job.design)
    seconds = watch.seconds(one_core=threads == 1 and bench.device == "cpu")
    kept = active_checkpoints()
    outcome = Outcome(
        key=job.cell.key,
        fold=job.cell.fold,
        settings=job.cell.settings,
        design=job.design,
        seed=job.cell.seed,
        data_sha256=dataset.sha256(),
        versions=library_versions("gambench"),
        device=bench.device,
        seconds=seconds + (kept.seconds_restored if kept else 0.0),
        scores=tuple(scores),
    )
    record.save(outcome, folder / OUTCOME)
    return outcome
