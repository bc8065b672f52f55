"""Decides whether the user's git hooks may run on a commit that an agent has made."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePosixPath

from relay.git.cli import Git

MAX_SCRIPT = 256 * 1024  # bytes read of one hook
OFF = ("-c", "core.hooksPath=/dev/null")
CHECKOUT = ("post-checkout", "post-index-change", "reference-transaction")
MERGE = ("post-merge", "post-index-change", "reference-transaction", "pre-auto-gc")
# Programs that run whatever the project's files tell them to.
_RUNNER = re.compile(
    r"(?<![\w.-])(npm|npx|pnpm|yarn|bunx?|deno|node|python[\d.]*|uvx?|poetry|pip3?|tox|pytest|make"
    r"|just|task|cargo|go|bundle|rake|ruby|perl|php|composer|gradlew?|mvn|dotnet|direnv|mise|nix"
    r"|docker|lefthook|overcommit|pre.commit|lint-staged|run-parts)(?![\w./-])"
)
_MANIFEST = re.compile(
    r"\.?lefthook.*|\.pre-commit-config\.ya?ml|\.overcommit\.yml|\.huskyrc.*|husky\.config\..*"
)
_COMMENT = re.compile(r"^\s*#(?!!).*", re.M)


async def exist(git: Git, checkout: Path, names: tuple[str, ...]) -> bool:
    """Whether any of these hooks is there, or could be added by a commit."""
    folder = await _folder(git, checkout)
    return folder != checkout / ".git/hooks" or any((folder / name).exists() for name in names)


async def are_unchanged(
    git: Git, checkout: Path, names: tuple[str, ...], old: str, new: str, *, is_merged: bool
) -> bool:
    """Whether going from the user's commit `old` to `new` leaves these hooks as they are.

    A script that a hook names is part of it. Until the work is merged, so is anything that a
    program such as `npm` or `make` could reach.
    """
    if old == new:
        return True
    folder = await _folder(git, checkout)
    # husky keeps the user's scripts one level above the folder that git is given.
    folders = [folder, folder.parent] if folder.name == "_" else [folder]
    hooks = [one / name for one in folders for name in names]
    places = (_relative(checkout, path) for path in (*folders, *hooks))
    in_tree = [name for name in places if name and not name.startswith(".git/")]
    text = "\n".join(map(_script, hooks))
    if not (text.strip() or in_tree):
        return True
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
    changed = [PurePosixPath(name) for name in await git.paths(checkout, *listing)]
    named = {name for name in await git.paths(checkout, "ls-files", "-z") if _mentions(text, name)}
    if changed and not is_merged and (named or _RUNNER.search(text)):
        return False
    text += "\n".join(_script(checkout / name) for name in named)
    return not any(
        _MANIFEST.fullmatch(path.name)
        or _mentions(text, str(path))
        or any(path.is_relative_to(name) or Path(name).is_relative_to(path) for name in in_tree)
        for path in changed
    )


async def _folder(git: Git, checkout: Path) -> Path:
    return checkout / await git(checkout, "rev-parse", "--git-path", "hooks")


def _mentions(script: str, path: str) -> bool:
    """Whether the script mentions this file, or all the files of its folder."""
    file = PurePosixPath(path)
    if file.parent.name and f"{file.parent.name}/*" in script.replace('"', ""):
        return True
    whole_word = rf"(?<![\w.-]){re.escape(file.name)}(?![\w.-])"
    return file.name in script and bool(re.search(whole_word, script))


def _script(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open("rb") as data:
        return _COMMENT.sub("", data.read(MAX_SCRIPT).decode(errors="replace"))


def _relative(checkout: Path, path: Path) -> str:
    """Where the path really is in the checkout, or "" if it is outside."""
    real, top = Path(os.path.realpath(path)), checkout.resolve()
    return str(real.relative_to(top)) if real.is_relative_to(top) else ""
