"""Answers a `HistoryQuery` with git's log, show, blame or diff, leaving out private files.

It reads commits only: comparing the working tree would run the repository's filters. No text of
the query can become an option: a revision is resolved to a hash, and a path is a literal pathspec.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from relay import files, masking
from relay.commit_history.query import HistoryQuery
from relay.git import local_files
from relay.git.cli import Git, printable
from relay.host import HostError
from relay.workspace import Workspace

TIME_LIMIT = 30  # seconds for one git command
MAX_PAGE = 20_000  # characters
MAX_LINE = 1000  # characters
MOST_COMMITS = MOST_FILES = 200

_SETTINGS = {
    "core.fsmonitor": "false",
    "log.showSignature": "false",
    "log.follow": "false",
    "color.ui": "false",
}
_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "none"}  # a partial clone would fetch what it lacks
_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", "--relative", "-M")
_LOG = ("log", "--no-notes", "--date=iso", *_DIFF)


async def read(git: Git, workspace: Workspace, query: HistoryQuery, private: Sequence[Path]) -> str:
    """One page of the answer. `private` has the router's own files, which a project may hold."""
    if (subdir := await git.subdir(Path(workspace.project))) is None:
        raise HostError("This project is not in a git repository.")
    if "\0" in query.revision + query.path:
        raise HostError("A revision or a path cannot contain NUL.")
    history = _History(git, replace(workspace, subdir=subdir), private)
    actions = {
        "log": history.log,
        "show": history.show,
        "blame": history.blame,
        "diff": history.diff,
    }
    output = await actions[query.action](replace(query, path=_inside(workspace, query.path)))
    return _page(output, query.offset)


class _History:
    def __init__(self, git: Git, workspace: Workspace, private: Sequence[Path]) -> None:
        self._git, self._workspace, self._private = git, workspace, private

    async def log(self, query: HistoryQuery) -> str:
        old, dots, new = _split_range(query.revision)
        commits = f"{await self._commit(old)}{dots}{await self._commit(new) if dots else ''}"
        limits = {"since": query.since, "until": query.until, "max-count": MOST_COMMITS}
        options = (f"--{name}={value}" for name, value in limits.items() if value)
        layout = ("--format=%x00%h %cd %an%d: %s", "--shortstat")
        output = await self._run(*_LOG, *layout, *options, commits, "--", _literal(query.path))
        entries = [" ".join(entry.split()) for entry in output.split("\0")[1:]]
        if len(entries) == MOST_COMMITS:
            entries.append(f"[Only the latest {MOST_COMMITS}. For earlier ones, set `until`.]")
        return "\n".join(entries) or "No commits match."

    async def show(self, query: HistoryQuery) -> str:
        commit = await self._commit(query.revision)
        header = await self._run(*_LOG, "-1", "--no-patch", "--format=medium", commit, "--")
        parents = (await self._run("rev-parse", f"{commit}^@")).split()
        old = parents[0] if parents else await self._run("hash-object", "-t", "tree", "--stdin")
        return f"{header}\n\n{await self._patch(old, commit, query.path)}"

    async def diff(self, query: HistoryQuery) -> str:
        start, dots, end = _split_range(query.revision)
        old, new = await self._commit(start), await self._commit(end)
        if dots == "...":
            old = await self._run("merge-base", old, new)
        if old == new:
            return "Both ends are the same commit. Uncommitted work is not shown."
        return await self._patch(old, new, query.path)

    async def blame(self, query: HistoryQuery) -> str:
        if query.path == ".":
            raise HostError("blame needs the `path` of a file.")
        commit = await self._commit(query.revision)
        if not await self._private_among([query.path]):
            options = ("--no-textconv", "--date=short")
            output = await self._run("blame", *options, commit, "--", query.path)
            if not files.PRIVATE_KEY.search(output):
                return output
        raise HostError(f"{query.path} is private: it may hold keys or passwords.")

    async def _patch(self, old: str, new: str, path: str) -> str:
        # Listed without `path`, so that a private file is still known after a rename.
        listing = await self._run("diff", *_DIFF, "-z", "--name-status", old, new, "--")
        changes = _changes(listing)
        private = await self._private_among({name for names in changes for name in names})
        private |= {name for names in changes if private.intersection(names) for name in names}
        wanted = [
            name
            for names in changes
            if any(PurePosixPath(name).is_relative_to(path) for name in names)
            for name in names
        ]
        public = [name for name in wanted if name not in private]
        notes = []
        if hidden := len(wanted) - len(public):
            notes.append(f"[Private files left out: {hidden}]")
        if len(public) > MOST_FILES:
            notes.append(f"[Only {MOST_FILES} of {len(public)} files. For the rest, set `path`.]")
        if shown := public[:MOST_FILES]:
            # A file's name also matches a folder that has replaced it.
            folders = tuple(f"{name}/" for name in shown)
            excluded = (f":(exclude,literal){n}" for n in private if n.startswith(folders))
            paths = (*map(_literal, shown), *excluded)
            patch = await self._run("diff", *_DIFF, "--stat", "--patch", old, new, "--", *paths)
            notes.append(_without_keys(patch))
        return "\n".join(notes) or "No changes."

    async def _private_among(self, names: Collection[str]) -> set[str]:
        """Those that may hold secrets, including files that were once committed and now ignored."""
        workspace, project = self._workspace, Path(self._workspace.project).resolve()
        ours = [path.resolve() for path in self._private]
        from_top = {str(PurePosixPath(workspace.subdir, name)): name for name in names}
        listed = await local_files.named_by_list(self._git, workspace, from_top)
        if ignored := await self._git.ignored(project, names):
            committed = await self._run("ls-tree", "-r", "-z", "--name-only", "HEAD")
            ignored -= set(committed.split("\0"))
        return ignored | {
            name
            for full, name in from_top.items()
            if full in listed
            or files.is_named_as_credentials(full)
            or files.is_named_as_key(name)
            or any(map((project / name).is_relative_to, ours))
        }

    async def _commit(self, revision: str) -> str:
        revision = revision.strip() or "HEAD"
        if revision.startswith(("-", "^")) or ":" in revision:
            raise HostError(f"{revision!r} is not a revision. Give a branch, a tag or a hash.")
        try:
            return await self._run("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        except HostError:
            raise HostError(f"There is no commit {revision!r}.") from None

    async def _run(self, *args: str) -> str:
        project = self._workspace.project
        return await self._git(
            project, *args, env=_NO_FETCH, seconds=TIME_LIMIT, settings=_SETTINGS
        )


def _inside(workspace: Workspace, path: str) -> str:
    """The path from the project's directory, which is "." itself."""
    relative = os.path.relpath(Path(workspace.project, path), workspace.project)
    if relative.partition("/")[0] == "..":
        raise HostError(f"{path} is outside the project.")
    return relative


def _literal(path: str) -> str:
    return f":(literal){path}"


def _split_range(revision: str) -> tuple[str, str, str]:
    return revision.partition("..." if "..." in revision else "..")


def _changes(listing: str) -> list[tuple[str, ...]]:
    """Each change in the output of `--name-status -z`: one name, or two for a rename."""
    fields = iter(filter(None, listing.split("\0")))
    return [
        (next(fields), next(fields)) if status[0] in "RC" else (next(fields),) for status in fields
    ]


def _without_keys(patch: str) -> str:
    """The patch without the changes of any file that show a private key."""
    return "".join(
        section.partition("\n")[0] + "\n[Left out: it holds a private key]\n"
        if files.PRIVATE_KEY.search(section)
        else section
        for section in re.split(r"(?m)^(?=diff --git )", patch)
    )


def _page(output: str, offset: int) -> str:
    lines, room = output.split("\n"), MAX_PAGE
    page = []
    for number, line in enumerate(lines[offset:], offset):
        shown = line if len(line) <= MAX_LINE else f"{masking.head(line, MAX_LINE)} […]"
        if (room := room - len(shown) - 1) < 0:
            page.append(f"[There is more: repeat with offset={number}, or set `path`.]")
            break
        page.append(shown)
    return "\n".join(printable(page)) if page else f"The output has only {len(lines)} lines."
