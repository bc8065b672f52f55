"""The private file of variables in `state_dir`, where `init` stores a provider's key.

A service reads the whole file. Every other command takes only the keys from it.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from bot.errors import UserError
from relay import atomic

# No child inherits a variable that starts with HERMES_ROUTER_, however short its value is.
PREFIX = "HERMES_ROUTER_KEY_"
_ASSIGNMENT = re.compile(r"\s*(?:export\s+)?(\w+)=(.*)", re.S)


def file_in(state_dir: Path) -> Path:
    return state_dir / "service.env"


def names(state_dir: Path) -> set[str]:
    """The variables that the file sets."""
    return set(assignments(state_dir))


def load(state_dir: Path, wanted: Collection[str]) -> None:
    """Put `init`'s keys and the `wanted` ones into the environment, unless it has its own."""
    reload(state_dir, wanted, {})


def reload(state_dir: Path, wanted: Collection[str], before: Mapping[str, str]) -> list[str]:
    """As `load`, and also replace the keys that came from the file when it held `before`.

    Returns the names of the variables that were set. On `UserError`, none was.
    """
    keys = {}
    for name, text in assignments(state_dir).items():
        if name in wanted or name.startswith(PREFIX):
            current = os.environ.get(name, "")
            try:
                is_ours = not current or (
                    text != before.get(name, text) and current == _value(before[name])
                )
                if is_ours and _value(text) != current:
                    keys[name] = _value(text)
            except ValueError as error:
                where = f"{file_in(state_dir)}: {name}"
                raise UserError(f"{where}: {error}. Write the line as NAME='value'.") from None
    os.environ.update(keys)
    return list(keys)


def _value(text: str) -> str:
    return " ".join(shlex.split(text, comments=True))


def store(state_dir: Path, name: str, key: str) -> None:
    """Set one variable, and keep the file's other lines. Raises `OSError`."""
    state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    others = [
        line
        for line in _lines(state_dir)
        if not ((found := _ASSIGNMENT.match(line)) and found[1] == name)
    ]
    text = "".join(f"{line}\n" for line in (*others, f"{name}={shlex.quote(key)}"))
    atomic.write(file_in(state_dir).resolve(), text.encode(errors="surrogateescape"))


def assignments(state_dir: Path) -> dict[str, str]:
    """What follows the `=` of each variable."""
    try:
        lines = _lines(state_dir)
    except OSError:  # whatever uses the state directory reports that, with the fix
        return {}
    return {found[1]: found[2] for line in lines if (found := _ASSIGNMENT.match(line))}


def _lines(state_dir: Path) -> list[str]:
    file = file_in(state_dir)
    return file.read_text("utf-8-sig", "surrogateescape").splitlines() if file.exists() else []
