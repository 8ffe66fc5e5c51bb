import re
import shlex
from pathlib import Path

import pandas as pd

from gambench.cli import main

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for command in code.splitlines():
                assert not main(shlex.split(command)[1:])
    assert pd.read_csv("scores.csv")["prediction"].corr(names["y"]) > 0.7
    assert Path("shapes.png").stat().st_size > 10_000
