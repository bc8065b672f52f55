"""Reads a session's transcript: whether it has a prompt, and whether another process added to it.

Claude Code does not drop a message that is sent twice, and its echo proves nothing, so after an
interruption only the transcript can tell. That is an internal format, read nowhere else.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay.runs import SessionPoints


@dataclass(frozen=True)
class Bookmark:
    """The transcript's position when a turn ended. That turn's last lines may be written later."""

    env: Mapping[str, str]
    session: str
    sizes: Mapping[Path, int]
    ours: Collection[str]  # the ids of that turn's messages

    @classmethod
    def place(cls, env: Mapping[str, str], session: str, ours: Collection[str]) -> Bookmark:
        return cls(env, session, {f: f.stat().st_size for f in _files(env, session)}, ours)

    def is_at_end(self) -> bool:
        with suppress(OSError):
            files = list(self.sizes) or _files(self.env, self.session)
            return bool(files) and all(map(self._ends_with_ours, files))
        return False

    def _ends_with_ours(self, file: Path) -> bool:
        with file.open("rb") as lines:
            lines.seek(size := self.sizes.get(file, 0))
            last = next(filter(None, map(_message_id, reversed(lines.readlines()))), None)
        return file.stat().st_size >= size and (last is None or last in self.ours)


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def holds(env: Mapping[str, str], session: str, prompt_id: str) -> bool:
    for file in _files(env, session):
        with file.open("rb") as lines:
            if any(prompt_id.encode() in line and _is_prompt(line, prompt_id) for line in lines):
                return True
    return False


def points(env: Mapping[str, str], session: str, prompt_id: str) -> SessionPoints:
    before, last_reply, end, has_spoken = None, "", "", False
    for entry in _entries(env, session):
        if _is_reply(entry):
            end = str(entry["uuid"])
        if entry.get("type") == "user" and entry.get("uuid") == prompt_id:
            before = str(entry.get("parentUuid") or "")
        elif _is_reply(entry) and before is None:
            has_spoken = True
        elif _is_reply(entry):
            last_reply = str(entry["uuid"])
    return SessionPoints(before or "", last_reply, is_first=not has_spoken, end=end)


def _entries(env: Mapping[str, str], session: str) -> Iterator[dict[str, Any]]:
    for file in _files(env, session):
        with file.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):  # the last line may be cut short
                    yield json.loads(line)


def _is_reply(entry: Mapping[str, Any]) -> bool:
    """Whether the main model wrote this entry. The CLI also writes synthetic ones."""
    is_main = entry.get("type") == "assistant" and not entry.get("isSidechain")
    return is_main and entry["message"].get("model") != "<synthetic>"


def _files(env: Mapping[str, str], session: str) -> list[Path]:
    return list(home(env).glob(f"projects/*/{session}.jsonl"))


def _message_id(line: bytes) -> str | None:
    with suppress(ValueError):
        match json.loads(line):
            case {"type": "user" | "assistant", "uuid": str(found)}:
                return found
    return None


def _is_prompt(line: bytes, prompt_id: str) -> bool:
    with suppress(ValueError):  # the last line may be cut short
        match json.loads(line):
            case {"type": "user", "uuid": found} | {"attachment": {"source_uuid": found}}:
                return bool(found == prompt_id)
    return False
