"""Child processes that never outlive their parent, even one that is killed outright."""

import os
import runpy
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from figsmith.collector import collect_less
from figsmith.errors import FigsmithError

PARENT = "FIGSMITH_PARENT"
GRACE_SECONDS = 5
TAIL_LINES = 30


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def child(
    module: str,
    *words: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] = {},
    log: Path | None = None,
) -> Iterator["subprocess.Popen[str]"]:
    """Runs `python -m module`, with its output in a pipe or a log. Leaving the block ends it and its children."""
    with log.open("w") if log else nullcontext() as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "figsmith.processes", module, *map(str, words)],
            cwd=cwd,
            # Libraries start Python and their own commands too, and must find this environment's.
            env={
                **os.environ,
                **env,
                PARENT: str(os.getpid()),
                "PYTHONUNBUFFERED": "1",
                "PYTHONSAFEPATH": "1",
            }
            | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"},
            stdin=subprocess.DEVNULL,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                family = _descendants(process.pid)
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(GRACE_SECONDS)
                process.kill()
                _kill(family)


def cause_in(tail: Sequence[str]) -> str:
    """A failed program's own message among its last lines, or else all of them."""
    start = next((index for index, line in enumerate(tail) if line.startswith("Error: ")), 0)
    return "\n".join(list(tail)[start:]).removeprefix("Error: ")


def run_child(
    what: str,
    module: str,
    *words: str | Path,
    on_line: Callable[[str], object] = lambda _: None,
    cwd: Path | None = None,
    env: Mapping[str, str] = {},
) -> None:
    """Runs a module to its end. A failure gives its own message, or the last lines that `on_line` did not claim."""
    tail: deque[str] = deque(maxlen=TAIL_LINES)
    with child(module, *words, cwd=cwd, env=env) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if not on_line(line):
                tail.append(line)
        status = process.wait()
    if status:
        raise FigsmithError(
            f"{what} was killed by signal {-status}." if status < 0 else f"{what} failed: {cause_in(tail)}"
        )


def _follow_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    _kill([*_descendants(os.getpid()), psutil.Process()])


if __name__ == "__main__":
    collect_less()
    threading.Thread(
        target=_follow_parent, args=[int(os.environ.pop(PARENT, os.getppid()))], daemon=True
    ).start()
    sys.argv.pop(0)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
