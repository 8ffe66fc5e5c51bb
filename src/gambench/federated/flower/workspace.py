"""A command's private folder, and the Flower processes that it starts there.

Flower runs our apps in processes of its own. They find their task in this folder, and leave their
progress and their outcome in it: `flwr run` exits 0 whether or not a run has failed.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from gambench.core.files import write_text
from gambench.errors import InputError

LOOPBACK = "127.0.0.1"
_VARIABLE = "GAMBENCH_WORKSPACE"
_LOG_LINES_SHOWN = 8
_SECONDS_TO_STOP = 5


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.table, self.model = folder / "table.arrow", folder / "model.json"
        self._task, self._outcome = folder / "task.json", folder / "outcome.json"
        self._progress = folder / "progress.txt"
        self._children: dict[subprocess.Popen, Path] = {}

    @classmethod
    def inherited(cls) -> "Workspace":
        return cls(Path(os.environ[_VARIABLE]))

    def site_model(self, name: str) -> Path:
        return self.folder / "sites" / f"{name}.json"

    def assign(self, **task: Any) -> None:
        write_text(self._task, json.dumps(task))

    def task(self) -> dict[str, Any]:
        return json.loads(self._task.read_bytes())

    def tell(self, line: str) -> None:
        with self._progress.open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    def finish(self, failure: str | None) -> None:
        """The first outcome stands."""
        if not self._outcome.exists():
            write_text(self._outcome, json.dumps(failure))

    def start(self, program: str, *arguments: object) -> subprocess.Popen:
        """Flower finds its other programs on PATH, where an inactive environment's are not."""
        environment = os.environ | {
            _VARIABLE: str(self.folder),
            "FLWR_HOME": str(self.folder),
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
            "no_proxy": f"{LOOPBACK},{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}",
        }
        log = self.folder / f"{program}.log"
        with log.open("wb") as output:
            child = subprocess.Popen(
                [program, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=self.folder,
                env=environment,
            )
        self._children[child] = log
        return child

    def wait_for(self, ready: Callable[[], bool], *needed: subprocess.Popen) -> None:
        """Raise, with the end of its log, if one of the `needed` processes ends first."""
        while True:
            ended = [child for child in needed if child.poll() is not None]
            if ready():
                return
            if ended:
                raise self.fault(ended[0])
            time.sleep(0.1)

    def fault(self, child: subprocess.Popen) -> InputError:
        log = self._children[child]
        lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return InputError("\n".join([f"{log.stem} stopped, saying:", *lines[-_LOG_LINES_SHOWN:]]))

    def follow(self, *needed: subprocess.Popen) -> None:
        """Print the app's progress until it has finished, and raise if it has failed."""
        self._progress.touch()
        with self._progress.open(encoding="utf-8") as progress:

            def finished() -> bool:
                done = self._outcome.exists()
                print(progress.read(), end="", file=sys.stderr, flush=True)
                return done

            self.wait_for(finished, *needed)
        if failure := json.loads(self._outcome.read_bytes()):
            raise InputError(failure)

    def stop(self) -> None:
        processes = []
        for child in self._children:
            if child.poll() is None:
                parent = psutil.Process(child.pid)
                processes += [parent, *parent.children(recursive=True)]
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            processes = psutil.wait_procs(processes, _SECONDS_TO_STOP)[1]


@contextmanager
def workspace() -> Iterator[Workspace]:
    """A folder that only this user can read. It and its processes end with the block."""
    # These would end the process without unwinding it. One that nohup ignores stays ignored.
    endings = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for ending in endings:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with TemporaryDirectory(prefix="gambench-") as folder:
        space = Workspace(Path(folder))
        try:
            yield space
        finally:
            space.stop()
            for ending in endings:
                signal.signal(ending, signal.SIG_DFL)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]
