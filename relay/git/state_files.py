"""The router's own notes under `.cc/` in the user's checkout, where git does not see them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from relay import atomic
from relay.git.cli import Git, root_of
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
        # Unlike a rule in `.git`, this holds in a repository that is made later, or further up.
        if not (ours / ".gitignore").exists():
            atomic.write(ours / ".gitignore", b"*\n")
    (folder / "tasks").chmod(0o700)
    for task, text in tasks.items():
        atomic.write(folder / f"tasks/{task}.md", text.encode())
    if state is not None:
        is_tracked = root_of(folder) and await git.maybe(project, "ls-files", "--", ".cc/STATE.md")
        file = folder / ("STATE.local.md" if is_tracked else "STATE.md")
        # In bytes, so that the user's part stays as it is in any encoding and with any line ends.
        before = file.read_bytes() if file.exists() else b""
        block = f"{BEGIN}\n{state}\n{END}".encode()
        after, found = _BLOCK.subn(lambda _: block, before, 1)
        atomic.write(file, after if found else b"\n".join(filter(None, (before, block))) + b"\n")
