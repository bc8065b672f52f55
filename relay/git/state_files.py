"""Writes the router's state and task files under `.cc/` in the user's checkout, ignored by git."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from anyio.to_thread import run_sync

from relay import atomic
from relay.git.cli import Git
from relay.git.layout import root_of
from relay.git.local_files import exclude_ours

BEGIN, END = "<!-- hermes-router:begin -->", "<!-- hermes-router:end -->"
_BLOCK = re.compile(f"{BEGIN}(?:(?!{BEGIN}).)*?{END}".encode(), re.S)


async def write(git: Git, project: str, state: str | None, tasks: Mapping[int, str]) -> None:
    if not Path(project).is_dir():
        return
    folder = Path(project, ".cc")
    if Path(project, ".git").exists():
        exclude_ours(Path(project))
    for ours in (folder, folder / "tasks"):
        ours.mkdir(exist_ok=True)
        # Unlike `.git/info/exclude`, this also works for a later or an enclosing repository.
        if not (ours / ".gitignore").exists():
            atomic.write(ours / ".gitignore", b"*\n")
    (folder / "tasks").chmod(0o700)
    for task, text in tasks.items():
        await run_sync(atomic.write_if_changed, folder / f"tasks/{task}.md", text.encode())
    if state is not None:
        is_tracked = root_of(folder) and await git.maybe(project, "ls-files", "--", ".cc/STATE.md")
        file = folder / ("STATE.local.md" if is_tracked else "STATE.md")
        # Work in bytes, to preserve the encoding and line endings of the user's own text.
        before = file.read_bytes() if file.exists() else b""
        block = f"{BEGIN}\n{state}\n{END}".encode()
        after, found = _BLOCK.subn(lambda _: block, before, 1)
        atomic.write(file, after if found else b"\n".join(filter(None, (before, block))) + b"\n")
