"""The settings that keep the router's git from running programs that an agent can edit."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

NO_HOOKS = {"core.hooksPath": "/dev/null"}
# They also reach the git that is started in a submodule.
_ALWAYS = {"core.fsmonitor": "false", "submodule.recurse": "false", "diff.submodule": "short"}
_DRIVER = re.compile(r"filter\..*\.(clean|smudge|process)|merge\..*\.driver|diff\..*\.textconv")
_PROGRAM = re.compile(
    r"diff\.(.*\.command|external)|gpg\.(.*\.)?(program|defaultkeycommand)|hook\..*\.command"
    r"|core\.(alternaterefscommand|editor)|sequence\.editor|gc\.recentobjectshook"
    r"|lfs\.(extension|customtransfer)\..*|trailer\..*\.(cmd|command)"
)
# Some of these cannot be overridden, so a repository that has one may not connect at all.
_TRANSPORT = re.compile(
    r"core\.(sshcommand|gitproxy|askpass)|credential\..*|protocol\..*|extensions\.partialclone"
    r"|remote\..*\.(uploadpack|receivepack|vcs|promisor|partialclonefilter)"
)
# They are installed outside the project, and must run in the worktree that they serve.
_INSTALLED = re.compile(r"""["']?(/[^\s"']*/)?git[- ](lfs|crypt|annex)\b""")
_IN_WORKTREE = r'"$worktree"/\1'


@dataclass(frozen=True)
class ConfigEntry:
    key: str
    value: str
    is_editable: bool  # whether it is in a file that an agent can write


def parse(listing: str, editable_scopes: Iterable[str]) -> Iterator[ConfigEntry]:
    """Read the output of `git config --list -z --show-scope`."""
    fields, scopes = listing.split("\0"), set(editable_scopes)
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = entry.partition("\n")
        yield ConfigEntry(key, value, scope in scopes)


def overrides(entries: Iterable[ConfigEntry], checkout: Path) -> dict[str, str]:
    """Settings that switch off the agent's programs, and run the user's from their checkout."""
    users, blank = {}, {}
    for entry in entries:
        is_driver = _DRIVER.fullmatch(entry.key)
        if not (is_driver or _PROGRAM.fullmatch(entry.key)):
            continue
        if entry.is_editable and not _is_plain_installed(entry.value):
            blank[entry.key] = "cat" if entry.key.endswith(".textconv") else ""
            if entry.key.startswith("filter."):
                blank[f"{entry.key.rpartition('.')[0]}.required"] = "false"
        else:
            users[entry.key] = _from_checkout(entry, checkout) if is_driver else entry.value
    required = {f"{key.rpartition('.')[0]}.required" for key in users}
    return _ALWAYS | {key: v for key, v in blank.items() if key not in required} | users


def forbids_transports(entries: Iterable[ConfigEntry]) -> bool:
    return any(entry.is_editable and _TRANSPORT.fullmatch(entry.key) for entry in entries)


def _is_plain_installed(command: str) -> bool:
    return bool(re.fullmatch(r"git-lfs (filter-process|(clean|smudge) -- %f)", command))


def _from_checkout(entry: ConfigEntry, checkout: Path) -> str:
    """The driver's command, changed so that it finds its scripts in the user's checkout."""
    if not entry.value or _INSTALLED.match(entry.value):
        return entry.value
    there = f"cd {shlex.quote(str(checkout))} || exit; "
    if entry.key.endswith(".textconv"):  # git appends the file's name
        return f'case $1 in /*) ;; *) set -- "$PWD/$1";; esac; {there}{entry.value}'
    there = there if entry.key.endswith(".process") else there.replace("%", "%%")
    if entry.key.endswith(".driver"):  # these three files are in the worktree
        return f"worktree=$PWD; {there}{re.sub('(%[AOB])', _IN_WORKTREE, entry.value)}"
    return there + entry.value
