"""The router's own notes under `.cc/` in the user's checkout, where git does not see them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from relay.git import Git

BEGIN, END = "<!-- hermes-router:begin -->", "<!-- hermes-router:end -->"
_BLOCK = re.compile(f"{BEGIN}(?:(?!{BEGIN}).)*?{END}".encode(), re.S)


async def write(git: Git, project: str, state: str | None, tasks: Mapping[int, str]) -> None:
    if not Path(project).is_dir():
        return
    folder, is_repository = Path(project, ".cc"), Path(project, ".git").exists()
    if is_repository and (state is not None or not (folder / "tasks").exists()):
        await git.exclude_ours(project)
    (folder / "tasks").mkdir(parents=True, exist_ok=True)
    for task, card in tasks.items():
        _replace(folder / f"tasks/{task}.md", card.encode())
    if state is not None:
        is_tracked = is_repository and await git(project, "ls-files", "--", ".cc/STATE.md")
        file = folder / ("STATE.local.md" if is_tracked else "STATE.md")
        # In bytes, so that the user's part stays as it is in any encoding and with any line ends.
        before = file.read_bytes() if file.exists() else b""
        block = f"{BEGIN}\n{state}\n{END}".encode()
        after, found = _BLOCK.subn(lambda _: block, before, 1)
        _replace(file, after if found else b"\n".join(filter(None, (before, block))) + b"\n")


def _replace(file: Path, data: bytes) -> None:
    """Whole or not at all, and never through a link."""
    partial = file.with_name(f".{file.name}.partial")
    partial.unlink(missing_ok=True)
    partial.write_bytes(data)
    partial.replace(file)
