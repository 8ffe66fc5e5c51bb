"""What `gambench run` hands to Snakemake."""

import pytest
import snakemake.cli

from gambench.benchmark.config import load_config
from gambench.cli import engine
from gambench.core import memory
from gambench.errors import InputError


@pytest.fixture
def handed(monkeypatch, tmp_path):
    """Gives the options as Snakemake reads them, and the configuration as the Snakefile does."""
    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(snakemake.cli, "main", calls.append)

    def run(*options, **flags):
        engine.run_workflow(flags, options)
        args = snakemake.cli.parse_args(calls.pop())[1]
        return args, load_config(snakemake.cli.parse_config(args.config))

    return run


@pytest.mark.parametrize(
    "options",
    [["smoke", "--cores", "3"], ["--cores", "3", "smoke"], ["-c3", "--config", "preset=smoke"]],
)
def test_the_preset_is_found_among_snakemake_s_options(handed, options):
    args, config = handed(*options)
    assert (config.preset, args.cores, list(args.targets)) == ("smoke", 3, [])


def test_a_flag_comes_before_a_key_and_a_key_before_a_file(handed, tmp_path):
    (tmp_path / "mine.yaml").write_text("{seed: 1, folds: 1, device: cpu}")
    keys = ["seed=2", "folds=2", "models=[rf, xgb]"]
    config = handed("--configfile", "mine.yaml", "--config", *keys, seed=3)[1]
    assert (config.seed, config.folds, config.device) == (3, 2, "cpu")
    assert config.models == ("rf", "xgb")
    with pytest.raises(InputError, match="KEY=VALUE"):
        handed("--config", "seed")


def test_jobs_share_the_machine_s_memory_unless_a_limit_is_stated(handed, monkeypatch):
    monkeypatch.setattr(memory, "shared_limit", lambda: 3000 * 2**20)
    assert handed("--resources", "runtime=5")[0].resources["mem_mb"].value == 3000
    assert handed("--resources", "mem_mb=700")[0].resources["mem_mb"].value == 700
    assert "mem_mb" not in handed("--executor", "slurm")[0].resources
