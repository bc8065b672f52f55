"""Reads sessions' transcripts: what is in one, where it was written, and which the user began.

Claude Code does not drop a message that is sent twice, and its echo proves nothing, so after an
interruption only the transcript can tell. That is an internal format, read nowhere else.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay import masking
from relay.agents.claude.wire import UPDATE_TAG
from relay.runs import SessionPoints, Update
from relay.starting.results import TerminalSession

MAX_LISTED, MAX_OPENED = 50, 1000  # of a project's latest transcripts
_OPENING_LINES, _FIRST_WORDS = 200, 200  # lines, and characters
_FOLDER_NAME = 200  # characters; Claude Code cuts a longer name and adds a hash
_FILE_NAME = "????????-????-????-????-????????????.jsonl"
# What the CLI itself writes as the user: a slash command, its output, or the editor's state.
_MARKUP = re.compile(r"<(command|local-command|bash|ide|system)[-_]")
_UPDATE = re.compile(rf'<{UPDATE_TAG} id="(\w+)">')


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


def latest_update(env: Mapping[str, str], session: str, is_cut: bool) -> str | None:
    """The id of the session's latest `Update`. None if a compaction or a cut may drop it."""
    latest: str | None = Update.NONE
    has_any = False
    for entry in _entries(env, session, (UPDATE_TAG.encode(), b"compact_boundary")):
        if found := _update_in(entry):
            latest, has_any = found, True
        elif entry.get("subtype") == "compact_boundary" and latest != Update.NONE:
            latest = None
    return None if is_cut and has_any else latest


def _update_in(entry: Mapping[str, Any]) -> str | None:
    match entry:
        case {"type": "user", "message": {"content": list()}}:
            texts = _texts(entry)
        case {"attachment": {"type": "hook_additional_context", "content": list(given)}}:
            texts = list(map(str, given))
        case _:
            return None
    return next((found[1] for found in map(_UPDATE.match, reversed(texts)) if found), None)


def points(env: Mapping[str, str], session: str, prompt_id: str) -> SessionPoints:
    before, last_reply, end, has_spoken = None, "", "", False
    uncompacted = None  # `/compact` is written after its own summary, so it began earlier
    for entry in _entries(env, session):
        if entry.get("subtype") == "compact_boundary":
            uncompacted = entry.get("logicalParentUuid")
        if _is_reply(entry):
            end = str(entry["uuid"])
        if entry.get("type") == "user" and entry.get("uuid") == prompt_id:
            is_compact = any("<command-name>/compact<" in text for text in _texts(entry))
            before = str((is_compact and uncompacted) or entry.get("parentUuid") or "")
        elif _is_reply(entry) and before is None:
            has_spoken = True
        elif _is_reply(entry):
            last_reply = str(entry["uuid"])
    return SessionPoints(before or "", last_reply, is_first=not has_spoken, end=end)


def directories(env: Mapping[str, str], session: str) -> list[str]:
    """The directories that the session has worked in, the latest first."""
    used = [entry["cwd"] for entry in _entries(env, session) if isinstance(entry.get("cwd"), str)]
    return list(dict.fromkeys(reversed(used)))


def terminal_sessions(env: Mapping[str, str], tops: Sequence[Path]) -> tuple[TerminalSession, ...]:
    """The sessions that a person began in or under these directories, the latest first."""
    # A folder is named after its directory, but `shop/a` and `shop-a` get the same name.
    names = {re.sub(r"[^a-zA-Z0-9]", "-", str(top))[:_FOLDER_NAME] for top in tops}
    files = {file for name in names for file in home(env).glob(f"projects/{name}*/{_FILE_NAME}")}
    latest = sorted(((file.stat().st_mtime, file) for file in files), reverse=True)[:MAX_OPENED]
    found = (
        TerminalSession(file.stem, words, used_at)
        for used_at, file in latest
        if (words := _first_words(file, tops))
    )
    return tuple(itertools.islice(found, MAX_LISTED))


def _first_words(file: Path, tops: Sequence[Path]) -> str:
    """How the first request begins. Empty if a program began the session, or it is elsewhere."""
    for entry in itertools.islice(_read(file), _OPENING_LINES):
        if entry.get("type") != "user" or entry.get("isMeta") or entry.get("isSidechain"):
            continue
        is_inside = any(map(Path(str(entry.get("cwd"))).is_relative_to, tops))
        if not is_inside or str(entry.get("entrypoint")).startswith("sdk"):
            return ""
        for text in _texts(entry):
            if (words := " ".join(text.split())) and not _MARKUP.match(words):
                return masking.head(words, _FIRST_WORDS) or "…"
    return ""


def _texts(entry: Mapping[str, Any]) -> list[str]:
    match entry.get("message"):
        case {"content": str(text)}:
            return [text]
        case {"content": list(blocks)}:
            return [str(b["text"]) for b in blocks if isinstance(b, dict) and "text" in b]
    return []


def _entries(
    env: Mapping[str, str], session: str, words: Sequence[bytes] = ()
) -> Iterator[dict[str, Any]]:
    for file in _files(env, session):
        yield from _read(file, words)


def _read(file: Path, words: Sequence[bytes] = ()) -> Iterator[dict[str, Any]]:
    """The file's entries. With `words`, only the lines that have one of them are parsed."""
    with file.open("rb") as lines:
        for line in lines:
            if words and not any(word in line for word in words):
                continue
            with suppress(ValueError):  # the last line may be cut short
                if isinstance(entry := json.loads(line), dict):
                    yield entry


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
