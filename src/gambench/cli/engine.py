"""Handing a command over to Snakemake, and printing the table when it is done."""

import argparse
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from snakemake import cli
from snakemake.logging import logger

from gambench.benchmark import record
from gambench.benchmark.agenda import Agenda
from gambench.benchmark.config import PACKED, pack
from gambench.benchmark.machine import survey
from gambench.benchmark.plan import make_plan
from gambench.core import memory
from gambench.core.cards import HOME, read_yaml
from gambench.core.files import require_writable
from gambench.errors import InputError

_USUAL_RATE = 100, 1
_RUNS_NO_JOB = re.compile(
    r"dryrun|touch|unlock|lint|report|(d3)?dag|\w+graph|list_\w+|\w*summary|delete_\w+|cleanup_\w+"
)
# The last of these only repeats the command that Snakemake prints with a failed job.
_CHATTER = re.compile(r"Select jobs to execute|Execute \d+ jobs|RuleException:\sCalledProcessError")


def run_workflow(flags: Mapping[str, Any], options: Sequence[str]) -> int:
    """`flags` are keys of the configuration. Among `options`, the first target is the preset."""
    fixed = [f"--snakefile={HOME / 'Snakefile'}", f"--workflow-profile={HOME / 'profiles/default'}"]
    parser, args = cli.parse_args([*fixed, *_with_slurm_profile(options)])
    if args.targets:
        flags = {**flags, "preset": args.targets.pop()}
    if args.targets:
        raise InputError("Name one preset only. To stop at a rule, use --until RULE.")
    args.config = [*(args.config or ()), f"{PACKED}={pack(flags)}"]
    config = _config(args)
    # Under a rate limit, each job that ends leaves Snakemake one more timer that rings every
    # second. A few hundred of those fill a core.
    if (args.max_jobs_per_timespan.max_jobs, args.max_jobs_per_timespan.timespan) == _USUAL_RATE:
        args.max_jobs_per_timespan = None

    workdir = Path(args.directory or ".").absolute()
    require_writable(workdir / ".snakemake")
    on_cluster = args.executor not in (None, "local", "dryrun", "touch")
    with chdir(workdir):
        plan = make_plan(config)
        machine = survey(plan, on_cluster, args.resources, args.default_resources)
        agenda = Agenda(plan, machine)
        notices = agenda.notices() if args.dryrun else []
    if not on_cluster:
        args.resources.setdefault("mem_mb", memory.shared_limit() // 2**20)
        if machine.gpu:
            args.resources.setdefault("gpu", len(machine.found.cards))

    run_file = workdir / plan.root / record.RUN
    logger.addFilter(lambda entry: not _CHATTER.match(str(entry.msg)))
    succeeded = cli.args_to_api(args, parser)
    runs_jobs = not any(value for key, value in vars(args).items() if _RUNS_NO_JOB.fullmatch(key))
    # Snakemake's list of jobs has pushed these off the screen.
    for notice in notices:
        print(notice, file=sys.stderr)
    if runs_jobs and record.holds(run_file, agenda.run):
        from gambench.report import terminal_summary

        print(terminal_summary(workdir / plan.root).text)
    return 0 if succeeded else 1


def _with_slurm_profile(options: Sequence[str]) -> list[str]:
    """Make `--profile slurm` mean ours. A profile of the user's with that name goes on top."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append", default=[])
    known, others = parser.parse_known_args(options)
    if "slurm" not in known.profile:
        return list(options)
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise InputError(
            "--profile slurm needs the extra 'slurm': pip install snakemake-executor-plugin-slurm"
        )
    if not shutil.which("sbatch"):
        raise InputError("--profile slurm needs SLURM's sbatch. Run it on a cluster's submit host.")
    profiles = [name for name in known.profile if name != "slurm" or cli.get_profile_dir(name)]
    return [*(f"--profile={p}" for p in (HOME / "workflow/profiles/slurm", *profiles)), *others]


def _config(args: argparse.Namespace) -> dict[str, Any]:
    """The configuration as the Snakefile will get it."""
    config: dict[str, Any] = {}
    for path in args.configfile or ():
        config |= read_yaml(Path(path))
    try:
        return config | cli.parse_config(args.config)
    except ValueError as error:
        raise InputError(str(error)) from error
