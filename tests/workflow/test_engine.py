"""What `gambench run` hands to Snakemake, and says around it."""

import pytest

from gambench.cli import engine


@pytest.fixture
def handed(monkeypatch, tmp_path):
    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(engine.cli, "args_to_api", lambda args, _: calls.append(args))
    return calls


def test_jobs_have_no_rate_limit_but_the_users(handed):
    engine.run_workflow({}, ["smoke"])
    engine.run_workflow({}, ["smoke", "--max-jobs-per-timespan", "5/1m"])
    assert handed[0].max_jobs_per_timespan is None
    assert handed[1].max_jobs_per_timespan.max_jobs == 5


def test_a_dry_run_ends_with_what_is_left_out(handed, capsys):
    engine.run_workflow({"datasets": ["mimic2"]}, ["paper", "--dry-run"])
    said = capsys.readouterr()
    assert "MIMIC-II" in said.err and not said.out
