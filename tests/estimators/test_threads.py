"""How many threads an estimator takes."""

import pytest

from gambench import GridGAMRegressor
from gambench.estimators import settings


@pytest.mark.parametrize(
    ("limit", "n_jobs", "expected"),
    [("", None, 8), ("2", None, 2), ("64", None, 8), ("2", -1, 8), ("2", -2, 7), ("2", 3, 3)],
)
def test_only_the_default_follows_the_environment(limit, n_jobs, expected, monkeypatch):
    monkeypatch.setattr(settings, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert GridGAMRegressor(n_jobs=n_jobs)._threads() == expected
