"""Combines what each of a project's manifests suggests into one set of commands."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator

from relay.manifests import compiled, make, node, python
from relay.manifests.folder import Folder, UnreadableError
from relay.manifests.proposal import SuggestedSettings

MAX_COMMAND = 1000  # characters
# Where a project keeps a part that is in another language than its top.
_PARTS = ("backend", "server", "api", "app", "frontend", "client", "web", "webapp", "ui")
_Reader = Callable[[Folder], SuggestedSettings | None]
_READERS: tuple[_Reader, ...] = (
    python.propose,
    node.propose,
    compiled.propose_cargo,
    compiled.propose_go,
)


def commands(project: Folder) -> SuggestedSettings:
    parts = [part for reader in _READERS for part in _read(reader, project)]
    missing = [name for _, part in parts for name in part.missing]
    unreadable = [name for _, part in parts for name in part.unreadable]
    targets = SuggestedSettings()
    if not (missing or unreadable):  # its targets would need what cannot be installed
        has_venv = any(".venv" in part.load_check for where, part in parts if not where)
        targets = make.propose(project, has_venv)
    servers = (_inside(where, part.dev) for where, part in parts if part.dev)
    return SuggestedSettings(
        _joined((where, part.setup) for where, part in parts) or targets.setup,
        _joined((where, part.load_check) for where, part in parts) or targets.load_check,
        _joined((where, part.smoke_check) for where, part in parts) or targets.smoke_check,
        [targets.dev, *servers][-1],  # of a back end and a front end, the one with the pages
        missing=tuple(dict.fromkeys([*missing, *targets.missing])),
        unreadable=tuple(dict.fromkeys(unreadable)),
    )


def _read(reader: _Reader, project: Folder) -> Iterator[tuple[str, SuggestedSettings]]:
    """What the reader finds at the project's top, or else in each of its usual parts."""
    for where in ("", *_PARTS):
        try:
            found = reader(project.child(where) if where else project)
        except UnreadableError as error:
            found = SuggestedSettings(unreadable=(str(error),))
        if found:
            yield where, found
            if not where and found != SuggestedSettings():
                return


def _inside(where: str, command: str) -> str:
    return f"(cd {shlex.quote(where)} && {command})" if where else command


def _joined(steps: Iterable[tuple[str, str]]) -> str:
    command = " && ".join(_inside(where, step) for where, step in steps if step)
    return command if len(command) <= MAX_COMMAND and command.isprintable() else ""
