"""Finds a project's env files. Results are cached, so a rescan costs one `stat` per folder."""

from __future__ import annotations

import os
import re
import stat
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from relay.secrets import env_values, fingerprints

T = TypeVar("T")

MOST_FOLDERS = 5000  # of one tree, the shallowest first
MAX_SIZE = 256 * 1024  # bytes that are read of one file
MOST_CACHED = 100_000
SETTLED = 2.0  # seconds; a younger file may change again and keep its timestamp

_ENV_FILE = re.compile(r"\.env(rc)?([._-].*|~)?|.+\.env(\.[\w-]+)?|\.dev\.vars(\..+)?|\.flaskenv")
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults|schema)([._-]|$)")
_SOURCE = re.compile(r"\.([cm]?[jt]sx?|py|go|rs|rb|md|html|png|jpg|svg|pdf)$")
_NOT_THE_PROJECTS = frozenset(
    {".git", "node_modules", "site-packages", ".venv", "__pycache__", ".cache", ".tox", "Pods"}
    | {"venv", ".next", ".gradle", "target", "vendor"}
)


def is_env_file(name: str) -> bool:
    """Whether this names an env file, not a template (`.env.example`) or code (`vite.env.ts`)."""
    name = name.lower()
    return bool(_ENV_FILE.fullmatch(name)) and not (_TEMPLATE.search(name) or _SOURCE.search(name))


class EnvFiles:
    """Scans env files, whether git ignores them or not: a committed key is still a secret."""

    def __init__(self) -> None:
        self._listings, self._contents = _Cache(_list_folder), _Cache(_read_file)

    def fingerprints(self, *roots: str) -> tuple[str, ...]:
        """Return the fingerprints of the secrets in every env file under these directories."""
        found: set[str] = set()
        for root in set(roots):
            for file in self._files(root):
                with suppress(OSError):
                    found |= self._contents.get(file)
        return tuple(sorted(found))

    def _files(self, root: str) -> Iterator[str]:
        # A package inside a monorepo also uses the files at the repository's top.
        for folder in _up_to_repository(Path(root)):
            with suppress(OSError):
                yield from self._listings.get(str(folder))[1]
        waiting = deque([root])
        for _ in range(MOST_FOLDERS):
            if not waiting:
                return
            with suppress(OSError):
                folders, files = self._listings.get(waiting.popleft())
                waiting += folders
                yield from files


class _Cache(Generic[T]):
    """Caches the result of `read` for each path until that path changes."""

    def __init__(self, read: Callable[[str], T]) -> None:
        self._read = read
        self._known: dict[str, tuple[tuple[int, ...], T]] = {}

    def get(self, path: str) -> T:
        now = os.stat(path)  # noqa: PTH116  # a `Path` would double the cost
        version = (now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns)
        if (known := self._known.get(path)) and known[0] == version:
            return known[1]
        is_settled = time.time() - now.st_ctime > SETTLED
        value = self._read(path)
        if len(self._known) >= MOST_CACHED:
            self._known.clear()
        if is_settled:
            self._known[path] = version, value
        return value


def _up_to_repository(root: Path) -> list[Path]:
    chain = [root, *root.parents]
    top = next((n for n, folder in enumerate(chain) if os.path.lexists(folder / ".git")), 0)
    return chain[1 : top + 1]


def _list_folder(path: str) -> tuple[list[str], list[str]]:
    """Return the folder's subfolders and env files."""
    folders, files = [], []
    with os.scandir(path) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NOT_THE_PROJECTS:
                    folders.append(entry.path)
            elif is_env_file(entry.name):
                files.append(entry.path)
    return folders, files


def _read_file(path: str) -> set[str]:
    if not stat.S_ISREG(Path(path).stat().st_mode):  # a password manager's pipe would block
        return set()
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        secrets = env_values.secrets_in(file.read(MAX_SIZE))
    return {line for secret in secrets for line in fingerprints.of(secret)}
