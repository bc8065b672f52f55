"""The ignored env files that a project's `env_files` setting has copied into its worktrees.

Their names are kept beside the worktrees, so that nothing is written into the user's checkout.
"""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from relay import atomic
from relay.git.cli import Git
from relay.secrets.env_files import is_env_file
from relay.workspace import Workspace

MOST_OFFERED = 10
# Keys to a live system, old copies, and direnv's script, which no program reads as data.
_NOT_OFFERED = re.compile(r"[._-](prod|production|staging|live|bak|backup|old|orig|swp)\b|~$|envrc")


async def worth_offering(git: Git, project: Path, subdir: str) -> tuple[str, ...]:
    """The ignored env files in the project and in the folders above it, relative to it."""
    checkout = project.parents[subdir.count("/")] if subdir else project
    found = [
        name
        for name in await git.all_ignored(checkout)
        if is_env_file(base := posixpath.basename(name))
        and not _NOT_OFFERED.search(base.lower())
        and (Path(name).is_relative_to(subdir) or Path(subdir).is_relative_to(Path(name).parent))
        and name.isprintable()
        and (checkout / name).is_file()
    ]
    names = (posixpath.relpath(f"/{name}", f"/{subdir}") for name in found)
    return tuple(sorted(names, key=lambda name: (name.count("/"), name))[:MOST_OFFERED])


def record(workspace: Workspace, names: Sequence[str]) -> None:
    """Store the project's `env_files`, leaving out any that is outside its repository."""
    paths = (posixpath.normpath(posixpath.join(workspace.subdir, name)) for name in names)
    inside = sorted({path for path in paths if not path.startswith(("../", "/"))})
    if inside != recorded(workspace):
        atomic.write(_file(workspace), json.dumps(inside).encode())


def recorded(workspace: Workspace) -> list[str]:
    """The stored names, relative to the repository's root."""
    file = _file(workspace)
    return json.loads(file.read_bytes()) if file.is_file() else []


def _file(workspace: Workspace) -> Path:
    return Path(workspace.data, "env-files.json")
