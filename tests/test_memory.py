"""Limits on memory. The control groups are folders that the tests lay out as the kernel does."""

import os
import subprocess
import sys

import pytest

from gambench.core import memory
from gambench.errors import InputError

MB = 10**6
VERSION_2 = "memory.max", "memory.current", "anon 1\nactive_file {0}\ninactive_file {0}\n"
VERSION_1 = (
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    "inactive_file 0\ntotal_active_file {0}\ntotal_inactive_file {0}\n",
)
UNDER_ULIMIT = """
import resource, sys
import numpy as np, pandas as pd, psutil
from gambench.errors import InputError
from gambench.estimators.baselines.forest import ForestRegressor

X = pd.DataFrame(np.random.default_rng(0).integers(100, size=(100_000, 10))).astype("category")
used = getattr(psutil.Process().memory_info(), sys.argv[2])
resource.setrlimit(getattr(resource, sys.argv[1]), (used + 300 * 10**6,) * 2)
try:
    ForestRegressor(n_jobs=1).fit(X, np.arange(len(X)))
except InputError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("membership", "files", "limits"),
    [
        ("0::/slurm/job/step", VERSION_2, {"slurm/job": 300 * MB, "slurm/job/step": "max"}),
        ("0::/", VERSION_2, {".": 300 * MB}),
        ("4:memory:/job/step\n0::/", VERSION_1, {"memory/job": 300 * MB, "memory/job/step": 2**63}),
        ("5:cpu:/other\n4:memory:/docker/unseen", VERSION_1, {"memory": 300 * MB}),
    ],
)
def test_the_tightest_group_counts_and_cached_files_do_not(
    tmp_path, monkeypatch, membership, files, limits
):
    (tmp_path / "cgroup").write_text(membership + "\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    for name, limit in limits.items():
        (group := tmp_path / name).mkdir(parents=True, exist_ok=True)
        (group / files[0]).write_text(f"{limit}\n")
        (group / files[1]).write_text(f"{250 * MB}\n")
        (group / "memory.stat").write_text(files[2].format(75 * MB))
    assert memory.shared_limit() == 300 * MB
    memory.require_memory(200 * MB, "This", "")
    with pytest.raises(InputError, match=r"0\.2 GB is free in this job or container"):
        memory.require_memory(201 * MB, "This", "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(
    ("limit", "use", "flag"), [("RLIMIT_AS", "vms", "-v"), ("RLIMIT_DATA", "data", "-d")]
)
def test_a_fit_beyond_a_ulimit_is_refused_with_its_estimate(limit, use, flag):
    command = [sys.executable, "-c", UNDER_ULIMIT, limit, use]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "needs about 1.6 GB" in done.stdout, done.stderr
    assert f"under ulimit {flag}" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
def test_a_file_of_short_fields_beyond_a_ulimit_is_refused_before_it_is_parsed(tmp_path):
    header = ",".join(f"c{i}" for i in range(100))
    (tmp_path / "t.csv").write_text(f"{header}\n" + ("1," * 99 + "1\n") * 400_000)
    command = ["sh", "-c", 'ulimit -v 1500000 && exec "$@"', "sh", sys.executable, "-m", "gambench"]
    command += ["fit", "t.csv", "--target", "c0", "-o", "m.json"]
    # Each thread of a numerical library reserves memory too.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("gambench: Reading t.csv needs about 1.4 GB")
