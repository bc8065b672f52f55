"""A read-only view of one folder of a project, as a new worktree would have it."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

MAX_SIZE = 1024 * 1024  # bytes of one file that is read


class UnreadableError(Exception):
    """A manifest is broken or too large. The text is its path."""


@dataclass(frozen=True)
class Document:
    """Parsed JSON or TOML. A part that is absent, or of another type than asked for, is empty."""

    value: object = None

    def __getitem__(self, key: str) -> Document:
        return Document(self.value.get(key) if isinstance(self.value, dict) else None)

    def __contains__(self, key: str) -> bool:
        return key in self.names

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def names(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []

    @property
    def elements(self) -> list[Document]:
        return list(map(Document, self.value)) if isinstance(self.value, list) else []

    @property
    def texts(self) -> list[str]:
        return [element.text for element in self.elements if element.text]


@dataclass(frozen=True)
class Folder:
    sizes: Mapping[str, int]  # of every file, by its path in the repository
    read: Callable[[str], str]  # takes such a path
    is_installed: Callable[[str], bool]  # takes the name of a program
    python_version: Callable[[str], tuple[int, ...]]  # empty unless it can make a virtualenv
    path: str = ""

    @cached_property
    def files(self) -> list[str]:
        """Every file below this folder, relative to it, the shallowest first."""
        prefix = f"{self.path}/" if self.path else ""
        below = (name.removeprefix(prefix) for name in self.sizes if name.startswith(prefix))
        return sorted(below, key=lambda name: (name.count("/"), name))

    def matching(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).fullmatch, self.files))

    def has(self, *names: str) -> bool:
        """Whether it has any of these files."""
        return any(self._full(name) in self.sizes for name in names)

    def child(self, name: str) -> Folder:
        return replace(self, path=self._full(name))

    def upwards(self) -> Iterator[Folder]:
        """This folder, and then each one above it in the repository."""
        yield self
        if self.path:
            yield from replace(self, path=posixpath.dirname(self.path)).upwards()

    def relative_to(self, other: Folder) -> str:
        return posixpath.relpath(f"/{self.path}", f"/{other.path}")

    def text(self, name: str) -> str:
        """The file's text, or "" if it is absent or too large."""
        if not 0 < self.sizes.get(path := self._full(name), 0) <= MAX_SIZE:
            return ""
        return self.read(path).removeprefix("\ufeff").replace("\r\n", "\n")

    def document(self, name: str) -> Document:
        """A JSON or TOML file, which is empty if it is absent."""
        if self.sizes.get(self._full(name), 0) > MAX_SIZE:
            raise UnreadableError(self._full(name))
        if not self.has(name):
            return Document()
        try:
            text = self.text(name)
            return Document(json.loads(text) if name.endswith(".json") else tomllib.loads(text))
        except (ValueError, RecursionError):
            raise UnreadableError(self._full(name)) from None

    def _full(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.path, name))
