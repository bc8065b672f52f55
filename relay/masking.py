"""Keeps secrets out of whatever is shown, logged or sent to another machine."""

from __future__ import annotations

import logging
import string
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from relay import atomic
from relay.secrets import fingerprints, token_shapes
from relay.secrets.fingerprints import SHORTEST
from relay.secrets.token_shapes import Span

log = logging.getLogger(__name__)

T = TypeVar("T")
HIDDEN = "[secret]"
MEMORY_FILE = "fingerprints"
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_ITEM_CHARACTERS = _WORD_CHARACTERS.replace(",", "").replace('"', "")


def head(text: str, limit: int) -> str:
    """The first `limit` characters, without a split word: half a secret cannot be masked."""
    if len(text) <= limit:
        return text
    start = text[: limit + 1]
    # Text with no spaces, such as compact JSON, is cut between its items instead.
    whole = start.rstrip(_WORD_CHARACTERS) or start.rstrip(_ITEM_CHARACTERS)
    return whole[:limit].rstrip()


def tail(text: str, limit: int) -> str:
    """The last `limit` characters, without a split word."""
    return head(text[::-1], limit)[::-1]


class Mask:
    """Hides only the given secrets, so it is safe for data that a program will still use."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = {secret.encode(errors="replace") for secret in secrets if secret}

    def add(self, secrets: Iterable[str]) -> None:
        """Hide these too from now on."""
        self._secrets = self._secrets | Mask(secrets)._secrets

    def __call__(self, value: T) -> T:
        """Return `value` with secrets hidden: text, bytes, or a container or record of them."""
        result: Any = value
        if isinstance(value, tuple | list):
            result = type(value)(map(self, value))
        elif is_dataclass(value) and not isinstance(value, type):
            result = replace(value, **{f.name: self(getattr(value, f.name)) for f in fields(value)})
        elif isinstance(value, dict):
            result = {self(key): self(item) for key, item in value.items()}
        elif isinstance(value, BaseModel):
            result = value.model_copy(update={name: self(field) for name, field in value})
        elif type(value) is str:
            result = self._hide(result.encode(errors="surrogatepass")).decode(
                errors="surrogatepass"
            )
        elif isinstance(value, bytes):
            result = self._hide(value)
        return cast(T, result)

    def _hide(self, data: bytes) -> bytes:
        parts, position = [], 0
        for start, end in sorted(self._find(data)):
            if start >= position:
                parts += [data[position:start], HIDDEN.encode()]
            position = max(position, end)
        return b"".join([*parts, data[position:]])

    def _find(self, data: bytes) -> Iterator[Span]:
        for secret in self._secrets:
            end = 0
            while (start := data.find(secret, end)) >= 0:
                yield start, (end := start + len(secret))


class LearningMask(Mask):
    """A mask for text that people read: it also hides known token formats and learnt secrets.

    With a `state_dir`, the fingerprints of learnt secrets are kept across restarts.
    """

    def __init__(self, secrets: Iterable[str] = (), state_dir: Path | None = None) -> None:
        super().__init__(secrets := tuple(secrets))
        self._file = state_dir and state_dir / MEMORY_FILE
        self._fingerprints = fingerprints.Fingerprints()
        self._saved: set[str] = set()
        if self._file:
            with suppress(OSError):
                self._saved = set(self._file.read_text("ascii", "replace").splitlines())
        self._lines: set[str] = set()
        self._add(self._saved.union(*map(fingerprints.of, secrets)))

    @property
    def known(self) -> tuple[str, ...]:
        """The fingerprints of every configured and learnt secret."""
        return tuple(sorted(self._lines))

    def add(self, secrets: Iterable[str]) -> None:
        super().add(secrets := tuple(secrets))
        self.learn(line for secret in secrets for line in fingerprints.of(secret))

    def learn(self, lines: Iterable[str]) -> None:
        """Hide the secrets with these fingerprints from now on, and save the fingerprints."""
        self._add(lines)
        if self._file and len(self._lines) > len(self._saved):
            try:
                atomic.write(self._file, "\n".join(sorted(self._lines)).encode())
            except OSError as error:
                log.warning("The secrets' fingerprints were not saved: %s", error)
            else:
                self._saved = set(self._lines)

    def _add(self, lines: Iterable[str]) -> None:
        for line in set(lines) - self._lines:
            self._fingerprints.add(line)
            self._lines.add(line)

    def _find(self, data: bytes) -> Iterator[Span]:
        if len(data) >= SHORTEST:
            yield from super()._find(data)
            yield from self._fingerprints.find(data)
            yield from token_shapes.find(data)
