"""Handing a command over to Snakemake's command line, and printing the table when it is done."""

import argparse
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import snakemake.cli
import yaml
from platformdirs import site_config_path, user_config_path

from gambench.benchmark.config import PACKED, load_config, load_presets, pack
from gambench.benchmark.machine import SnakemakeOptions, survey
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import list_jobs
from gambench.core import memory
from gambench.core.cards import HOME, read_yaml
from gambench.core.files import require_writable
from gambench.errors import InputError

_OUR_WORKFLOW = (
    f"--snakefile={HOME / 'Snakefile'}",
    f"--workflow-profile={HOME / 'profiles/default'}",
)
_DRAWS_NO_REPORT = re.compile(
    r"-[kpF]*[ntlSDUO][kpF]*|--(dry-?run|touch|unlock|lint|until|omit-from|report|(d3)?dag|\w+graph"
    r"|list.*|.*summary|delete-.*|cleanup-.*)(=.*)?"
)


def run_workflow(flags: Mapping[str, Any], options: Sequence[str]) -> int:
    """`flags` are keys of the configuration. `options` are Snakemake's, and the preset's name."""
    args, others = _own_options().parse_known_args(options)
    config = _config(args) | dict(flags)
    workdir = Path(args.directory).absolute()
    require_writable(workdir / ".snakemake")
    with chdir(workdir):
        config |= _take_preset(others, load_config(config).cards)
        plan = make_plan(config)
        jobs = list_jobs(plan)
        if plan.published_files():
            from gambench.report.published import read_published

            read_published(plan.root, plan.config.published)
    # A profile may be a cluster's, and states its own limits.
    if args.executor == "local" and not args.profile and "SNAKEMAKE_PROFILE" not in os.environ:
        stated = " ".join(args.resources)
        if "mem" not in stated:
            args.resources.append(f"mem_mb={memory.shared_limit() // 2**20}")
        cards = survey(plan, jobs.values(), SnakemakeOptions()).working.cards
        if cards and "gpu" not in stated:
            args.resources.append(f"gpu={len(cards)}")

    command = [*_OUR_WORKFLOW, *others, *_profiles(args.profile)]
    command += [f"--directory={args.directory}"] * (args.directory != ".")
    command += [f"--executor={args.executor}"] * (args.executor != "local")
    command += ["--resources", *args.resources] * bool(args.resources)
    command += ["--config", f"{PACKED}={pack(config)}"]
    page = workdir / plan.root / "report.html"
    drawn_before = page.exists() and page.stat().st_mtime_ns
    status = _snakemake(command)
    is_current = page.exists() and (status == 0 or page.stat().st_mtime_ns != drawn_before)
    if is_current and not any(map(_DRAWS_NO_REPORT.fullmatch, others)):
        from gambench.report import terminal_summary

        print(terminal_summary(page.parent).text)
    return status


def _own_options() -> argparse.ArgumentParser:
    """Those of Snakemake's options that gambench adds to."""
    parser = argparse.ArgumentParser(prog="gambench run", add_help=False, allow_abbrev=False)
    parser.add_argument("--config", "-C", nargs="*", default=[])
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--resources", "--res", nargs="+", default=[])
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--executor", "-e", default="local")
    parser.add_argument("--directory", "-d", default=".")
    return parser


def _config(args: argparse.Namespace) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for path in args.configfile:
        config |= read_yaml(path)
    for entry in args.config:
        try:
            key, value = entry.split("=", 1)
            # As text, which each key's type then reads.
            config[key] = yaml.load(value, yaml.BaseLoader)
        except (ValueError, yaml.YAMLError):
            raise InputError(f"--config takes KEY=VALUE, and not {entry!r}.") from None
    return config


def _take_preset(options: list[str], cards: Sequence[Path]) -> dict[str, str]:
    """Remove the preset from `options`. After the first place, a word may be an option's value."""
    known = load_presets(*cards)
    names = [w for i, w in enumerate(options) if w in known or (i == 0 and not w.startswith("-"))]
    if len(names) > 1:
        raise InputError("Name one preset only. To stop at a rule, use --until RULE.")
    if not names:
        return {}
    options.remove(names[0])
    return {"preset": names[0]}


def _profiles(names: Sequence[str]) -> list[str]:
    """Make `--profile slurm` mean ours. A profile of the user's with that name goes on top."""
    if "slurm" not in names:
        return [f"--profile={name}" for name in names]
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise InputError(
            "--profile slurm needs the extra 'slurm': pip install snakemake-executor-plugin-slurm"
        )
    if not shutil.which("sbatch"):
        raise InputError("--profile slurm needs SLURM's sbatch. Run it on a cluster's submit host.")
    places = Path(), user_config_path("snakemake"), site_config_path("snakemake")
    has_own = any(any(place.glob("slurm/*.yaml")) for place in places)
    own = [name for name in names if name != "slurm" or has_own]
    return [f"--profile={name}" for name in (HOME / "workflow/profiles/slurm", *own)]


def _snakemake(command: list[str]) -> int:
    """In this process, which holds the lock and knows which GPUs work."""
    try:
        snakemake.cli.main(command)
    except SystemExit as ending:
        if isinstance(ending.code, str):
            raise
        return ending.code or 0
    return 0
