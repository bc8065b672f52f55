"""Runs a project's `deploy` and records its exit status, so that a restart does not repeat it."""

from __future__ import annotations

import shlex
from pathlib import Path

from relay.host import Completed
from relay.processes.spawn import Processes
from relay.workspace import Workspace

# The shell records the status, as the router may be dead by then. Above 128 means it was killed.
_SCRIPT = "/bin/sh -c {command}; s=$?; [ $s -gt 128 ] || echo {key} $s > {file}; exit $s"


async def run(
    processes: Processes, workspace: Workspace, key: str, cwd: str, command: str, seconds: float
) -> Completed:
    (file := _status_file(workspace)).parent.mkdir(parents=True, exist_ok=True)
    quoted = {"command": command, "key": key, "file": str(file)}
    script = _SCRIPT.format_map({name: shlex.quote(text) for name, text in quoted.items()})
    return await processes.shell(script, cwd, seconds, lasting=True)


def ended(workspace: Workspace, key: str) -> Completed | None:
    file = _status_file(workspace)
    saved, _, status = file.read_text().strip().rpartition(" ") if file.exists() else ("", "", "")
    return Completed(int(status), "") if saved == key else None


def _status_file(workspace: Workspace) -> Path:
    """The file that records the last deploy. A project runs only one at a time."""
    return Path(workspace.data, "last-deploy")
