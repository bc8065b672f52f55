"""Finds `specify`, and runs it in an empty directory that the agent cannot reach.

`specify` keeps its state under its working directory, and loads workflows, extensions and
Python code from there. So it never runs in a worktree.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from relay.host import HostError
from relay.processes.spawn import Processes
from relay.workspace import Workspace

TIME_LIMIT = 120


def find(env: Mapping[str, str]) -> str | None:
    """The `specify` that was installed with the router, or else the user's own."""
    folders = (
        str(Path(sys.executable).parent),
        *env.get("PATH", "").split(os.pathsep),
        str(Path(env.get("HOME", ""), ".local/bin")),  # where uv and pipx install it
    )
    return shutil.which("specify", path=os.pathsep.join(filter(os.path.isabs, folders)))


@contextmanager
def private_directory(workspace: Workspace) -> Iterator[Path]:
    """A new directory in the project's data. The system's temporary one is open to the agent."""
    parent = Path(workspace.data, "spec-kit")
    parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with TemporaryDirectory(dir=parent) as directory:
        yield Path(directory)


async def run(processes: Processes, directory: Path, *arguments: str) -> str:
    """Run `specify` in `directory`, and return its output."""
    if not (program := find(processes.env)):
        raise HostError("specify is not installed.")
    env = {"SPECIFY_INIT_DIR": ""}  # it would name another project to work in
    done = await processes.capture([program, *arguments], directory, TIME_LIMIT, env)
    if done.code != 0:
        raise HostError(done.transcript(f"specify {arguments[0]}"))
    return done.output
