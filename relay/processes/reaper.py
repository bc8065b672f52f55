"""Finds and ends the processes that we started, by pid and start time or by the `MARK` variable.

Run as a program, it ends the processes recorded in a directory, which has one file for each.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

# A daemon leaves our process tree and our process group, but keeps its environment.
MARK = "HERMES_PROCESS"
GRACE = 2.0
# On macOS, psutil 7.2.2 raises SystemError for some processes that it may not read.
_UNREADABLE = (psutil.Error, OSError, SystemError)
BROWSER = re.compile(r"chrom(e|ium)|headless_shell|firefox|msedge|webkit|minibrowser", re.I)


def entry_for(pid: int) -> str:
    return f"{pid}-{psutil.Process(pid).create_time():.0f}"


def end(entries: Iterable[str], mark: str) -> None:
    """Send SIGTERM, then SIGKILL. Claude Code saves its transcript only on SIGTERM."""
    targets = _family(_identified(entries), mark)
    _signal(targets, psutil.Process.terminate)
    _wait(targets, GRACE)
    for _ in range(5):  # a process may fork between the listing and the kill
        if not (targets := _family(targets, mark)):
            return
        _signal(targets, psutil.Process.kill)
        _wait(targets, 0.2)


def reap(records: Path) -> None:
    """End everything that one instance started."""
    # The watchdog and the next instance may both run this, and a file manager may add files.
    with suppress(FileNotFoundError, NotADirectoryError):
        end([entry.name for entry in records.iterdir()], f"{records.name}/")
    shutil.rmtree(records, ignore_errors=True)


def strays(mark: str, busy: Mapping[str, Path], data_dir: Path) -> dict[int, str]:
    """Return names by pid of processes with `mark`, except those in `busy` (mark to directory).

    Chromium writes its title over its environment, so a browser is also known by its name, and
    by working in `data_dir`.
    """
    found: dict[int, str] = {}
    for pid in psutil.pids():
        with suppress(*_UNREADABLE):
            process = psutil.Process(pid)
            if its_mark := _mark_of(pid):
                is_stray = its_mark.startswith(mark) and its_mark not in busy
            elif is_stray := bool(BROWSER.search(process.name())):
                is_within = Path(process.cwd()).is_relative_to
                is_stray = is_within(data_dir) and not any(map(is_within, busy.values()))
            family = [process, *process.children(recursive=True)] if is_stray else []
            found |= {member.pid: member.name() for member in family if _alive(member)}
    return found


def is_working_in(program: str, directory: Path) -> bool:
    """Whether any process named `program` has `directory` as its working directory."""
    for process in psutil.process_iter():
        with suppress(*_UNREADABLE):
            cwd = process.cwd() if process.name() == program else ""
            if cwd and Path(cwd) == directory.resolve() and _alive(process):
                return True
    return False


def arguments_of(program: str) -> set[str]:
    """Every argument of the running processes named `program`."""
    found: set[str] = set()
    for process in psutil.process_iter():
        with suppress(*_UNREADABLE):
            if process.name() == program:
                found.update(process.cmdline())
    return found


def family_of(pid: int) -> list[psutil.Process]:
    """The processes in the session that `pid` leads, and their descendants."""
    family = _in_sessions_of({pid})
    for process in list(family):
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    return list(dict.fromkeys(family))


def _mark_of(pid: int) -> str:
    with suppress(*_UNREADABLE):
        return psutil.Process(pid).environ().get(MARK, "")
    return ""


def _identified(entries: Iterable[str]) -> list[psutil.Process]:
    found = []
    for entry in entries:
        with suppress(psutil.Error, ValueError):
            pid, started = map(int, entry.split("-"))
            process = psutil.Process(pid)
            if abs(process.create_time() - started) <= 1:  # else the pid has a new owner
                found.append(process)
    return found


def _family(roots: list[psutil.Process], mark: str) -> list[psutil.Process]:
    """Return the live `roots`, then live processes with `mark`, and the descendants of both."""
    family = list(roots)
    for pid in psutil.pids():
        with suppress(*_UNREADABLE):
            if _mark_of(pid).startswith(mark):
                family.append(psutil.Process(pid))
    for process in list(family):
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    family += _in_sessions_of({process.pid for process in family if _alive(process)})
    return [p for p in dict.fromkeys(family) if p.pid != os.getpid() and _alive(p)]


def _in_sessions_of(leaders: set[int]) -> list[psutil.Process]:
    """Return the processes in these sessions. This finds orphans whose mark cannot be read."""
    found = []
    for pid in psutil.pids() if leaders else ():
        with suppress(*_UNREADABLE):
            if os.getsid(pid) in leaders:
                found.append(psutil.Process(pid))
    return found


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _signal(processes: list[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            send(process)


def _wait(processes: list[psutil.Process], seconds: float) -> None:
    # psutil.wait_procs would take our own child's exit status away from the event loop.
    deadline = time.monotonic() + seconds
    while any(map(_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


if __name__ == "__main__":
    reap(Path(sys.argv[1]))
