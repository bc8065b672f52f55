"""Measures Python files at a commit, and finds their syntax errors, without running them."""

from __future__ import annotations

import json
import sys
from dataclasses import replace
from pathlib import Path

from relay.git.cli import Git
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.repo import Outline

TIME_LIMIT = 120
_RUFF = (
    *("-I", "-m", "ruff", "check", "--isolated", "--no-cache", "--quiet", "--ignore-noqa"),
    *("--target-version=py314", "--select=E9,F404,F70", "--stdin-filename=file.py", "-"),
)


async def read(
    processes: Processes, project: str, commit: str, paths: tuple[str, ...], python: str
) -> dict[str, Outline]:
    if not paths:
        return {}
    script = str(Path(__file__).with_name("script.py"))
    argv = [python or sys.executable, "-I", "-W", "ignore", script, commit, *paths]
    done = await processes.capture(argv, project, TIME_LIMIT)
    if done.code != 0:
        raise HostError(f"{argv[0]} could not read the Python files: {done.output[-500:]}")
    found = {path: Outline(**fields) for path, fields in json.loads(done.output).items()}
    for path, outline in found.items():
        if (
            outline.error
            and not python
            and await _has_newer_syntax(processes, project, commit, path)
        ):
            found[path] = replace(outline, error="")
    return found


async def _has_newer_syntax(processes: Processes, project: str, commit: str, path: str) -> bool:
    """Whether a newer Python would accept the file. Ruff's parser knows the newer syntax."""
    source = await Git(processes)(project, "cat-file", "blob", f"{commit}:{path}")
    argv = [sys.executable, *_RUFF]
    return (await processes.capture(argv, project, TIME_LIMIT, stdin=source.encode())).code == 0
