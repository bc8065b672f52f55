"""Runs git, and turns its failures into errors that can be shown to the user."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from relay.git import untrusted
from relay.git.layout import (
    agent_worktree,
    common_dir,
    git_dir,
    is_intact,
    root_of,
)
from relay.git.untrusted import ConfigEntry
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.sandbox import commondir

TIME_LIMIT = 600  # checking out a large repository is the slowest thing asked of it
UNATTENDED = ("-c", "commit.gpgSign=false")  # nobody is there to unlock a key
# The commands that may start another git inside a submodule.
_ENTERS_SUBMODULES = (
    "add",
    "checkout",
    "commit",
    "diff",
    "merge",
    "rebase",
    "reset",
    "revert",
    "status",
)
# The commands that need a committer. `var` reports who that is.
_COMMITTING = ("commit", "commit-tree", "merge", "rebase", "revert", "var")
_DEFAULT_IDENTITY = {"name": "Hermes Router", "email": "hermes-router@localhost"}
_LIST_CONFIG = ("config", "--list", "-z", "--show-scope")


class Git:
    """Runs git. In an agent's worktree it runs no hook, and no program that the agent can edit."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._configs: dict[Path, tuple[object, list[ConfigEntry]]] = {}  # by shared directory

    async def __call__(
        self,
        cwd: str | Path,
        *args: str,
        env: Mapping[str, str] | None = None,
        names: Iterable[str] = (),
        seconds: float = TIME_LIMIT,
        settings: Mapping[str, str] | None = None,
    ) -> str:
        """Run git and return its output. `names` go to standard input, each ended by a NUL."""
        verb = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
        env = {**(env or {}), **with_config(self._processes.env, settings or {})}
        if top := agent_worktree(Path(cwd)):
            env |= await self._worktree_env(top, Path(cwd), verb, env)
        elif root := root_of(Path(cwd)):
            commondir.remove_planted(common_dir(root))  # a command may still be running
        if verb in _COMMITTING and "GIT_COMMITTER_EMAIL" not in env:
            env = await self.identity_env(cwd) | env
        argv = ["git", "--no-optional-locks", "-c", "core.quotePath=false", *args]
        stdin = b"".join(os.fsencode(name) + b"\0" for name in names)
        done = await self._processes.capture(
            argv, cwd, seconds, env, stdin=stdin, exact="-z" in args
        )
        if done.code != 0:
            raise HostError(f"git {verb}: {done.output.strip() or 'timed out'}")
        return done.output.removesuffix("\n")

    async def maybe(self, cwd: str | Path, *args: str, env: Mapping[str, str] | None = None) -> str:
        """Run git and return its output, or "" if it fails."""
        try:
            return await self(cwd, *args, env=env)
        except HostError:
            return ""

    async def paths(
        self, cwd: str | Path, *args: str, env: Mapping[str, str] | None = None
    ) -> list[str]:
        """Run a git command that has `-z`, and return its output split at the NULs."""
        return [path for path in (await self(cwd, *args, env=env)).split("\0") if path]

    async def ignored(self, cwd: str | Path, names: Iterable[str]) -> set[str]:
        """Those of `names` that the ignore rules match, whether or not they exist."""
        if not (asked := [f"./{name}" for name in names]):  # so a leading ":" is not pathspec magic
            return set()
        try:
            found = await self(cwd, "check-ignore", "-z", "--stdin", "--no-index", names=asked)
        except HostError:  # git also exits non-zero when nothing matches
            return set()
        return {name.removeprefix("./") for name in found.split("\0") if name}

    async def all_ignored(self, root: Path) -> list[str]:
        """The checkout's ignored paths. A fully ignored folder is listed without its contents."""
        wanted = ("--others", "--ignored", "--exclude-standard", "--directory")
        return await self.paths(root, "ls-files", "-z", *wanted)

    async def changed(self, root: Path) -> set[str]:
        """The tracked paths that differ from HEAD, in the index or on disk."""
        options = ("-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty")
        lines = await self.paths(root, "-c", "core.fsmonitor=false", "status", *options)
        return {line[3:] for line in lines}

    async def contains(self, cwd: str | Path, tip: str, commit: str) -> bool:
        return await self.maybe(cwd, "merge-base", tip, commit) == commit

    async def branch_tip(self, cwd: str | Path, branch: str) -> str:
        """The branch's latest commit, or "" if there is no such branch."""
        return await self.maybe(cwd, "show-ref", "--verify", "--hash", f"refs/heads/{branch}")

    async def head_ref(self, cwd: str | Path) -> str:
        """The full name of the branch that is checked out, or "" if HEAD is detached."""
        return await self.maybe(cwd, "symbolic-ref", "--quiet", "HEAD")

    async def subdir(self, directory: Path) -> str | None:
        """The directory's path inside its repository. None if no repository tracks it.

        A repository further up, such as one of dotfiles, counts only if it has committed
        something here.
        """
        if (directory / ".git").exists():
            return ""
        if root_of(directory) and await self.maybe(directory, "ls-tree", "HEAD"):
            return (await self(directory, "rev-parse", "--show-prefix")).removesuffix("/")
        return None

    async def ceiling_env(self, directory: Path) -> dict[str, str]:
        """Environment variables that hide an enclosing repository that does not track `directory`.

        Otherwise `git add -A && git commit` there would commit the user's other work.
        """
        root = root_of(directory)
        if root and (root / ".git").is_dir() and await self.subdir(directory) is None:
            return {"GIT_CEILING_DIRECTORIES": str(directory.parent)}
        return {}

    async def identity_env(self, cwd: str | Path) -> dict[str, str]:
        """Environment variables that supply a name or an address that git lacks for a commit.

        With `user.useConfigOnly` the user has asked git to refuse instead, so there are none.
        """
        read = partial(self._read, Path(cwd))
        try:
            if await read("var", "GIT_COMMITTER_IDENT"):
                return {}
        except HostError:  # git is not installed, and a plain folder does not need it
            return {}
        if await read("config", "--type=bool", "user.useConfigOnly") == "true\n":
            return {}
        variables = {}
        for part, default in _DEFAULT_IDENTITY.items():
            value = (await read("config", f"user.{part}")).strip() or default
            for name in (f"GIT_{role}_{part.upper()}" for role in ("AUTHOR", "COMMITTER")):
                variables[name] = self._processes.env.get(name) or value
        return variables

    async def settings_for_worktree(self, checkout: Path) -> dict[str, str]:
        """The settings for a command in `checkout` that fills a new worktree."""
        return untrusted.overrides(await self._config(checkout), checkout)

    async def _worktree_env(
        self, top: Path, cwd: Path, verb: str, env: Mapping[str, str]
    ) -> dict[str, str]:
        """The variables for a command in the agent's worktree `top`, or in a repository in it."""
        root = root_of(cwd)
        if not (root and root.is_relative_to(top)):
            return {}
        if not is_intact(top) or not any(map(git_dir(root).is_relative_to, _allowed_git_dirs(top))):
            raise HostError(f"{root / '.git'} does not lead to this worktree's repository.")
        entries = await self._config(top)
        named = (entry.value for entry in entries if entry.key == "core.worktree")
        checkout = common_dir(top) / next(named, "..")
        entries = [*entries, *(await self._own_config(root) if root != top else ())]
        has_moved = any(entry.is_editable and entry.key == "core.worktree" for entry in entries)
        if verb in _ENTERS_SUBMODULES:
            entries += await self._nested_configs(root, env)
        elif verb == "submodule":  # it uses a repository that it finds there
            for head in git_dir(root).glob("modules/**/HEAD"):
                entries += await self._own_config(head.parent)
        settings = untrusted.overrides(entries, checkout) | untrusted.NO_HOOKS
        variables = with_config({**self._processes.env, **env}, settings)
        if untrusted.forbids_transports(entries):
            variables["GIT_ALLOW_PROTOCOL"] = "none"
        return variables | ({"GIT_WORK_TREE": str(root)} if has_moved else {})

    async def _config(self, root: Path) -> list[ConfigEntry]:
        """A checkout's settings. They are read again only when one of their files has changed."""
        env, shared = self._processes.env, common_dir(root).resolve()
        home = Path(env.get("HOME", "/"))
        files = (
            *(shared / "config", git_dir(root) / "config.worktree", Path("/etc/gitconfig")),
            Path(env.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"),
            Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git/config"),
        )
        texts = [file.read_bytes() if file.is_file() else b"" for file in files]
        known, entries = self._configs.get(shared, (None, []))
        if known != texts or any(entry.key.startswith("include") for entry in entries):
            entries = list(untrusted.parse(await self._read(root, *_LIST_CONFIG), ["worktree"]))
            self._configs[shared] = (texts, entries)
        return entries

    async def _own_config(self, repository: Path) -> list[ConfigEntry]:
        listing = await self._read(repository, *_LIST_CONFIG)
        return [e for e in untrusted.parse(listing, ["local", "worktree"]) if e.is_editable]

    async def _nested_configs(self, root: Path, env: Mapping[str, str]) -> list[ConfigEntry]:
        """The settings of every repository that the index links to, at any depth."""
        if not _may_have_submodules(Path(env.get("GIT_INDEX_FILE") or git_dir(root) / "index")):
            return []
        listing = await self._read(root, "ls-files", "-z", "--stage", env=env)
        lines = (line for line in listing.split("\0") if line.startswith("160000"))
        found = []
        for nested in {root / line.partition("\t")[2] for line in lines}:
            if (nested / ".git").exists() and not nested.is_symlink():
                found += await self._own_config(nested) + await self._nested_configs(nested, {})
        return found

    async def _read(self, cwd: Path, *args: str, env: Mapping[str, str] | None = None) -> str:
        """Run a command that starts no other program. A failure gives ""."""
        argv = ["git", "-c", "core.fsmonitor=false", *args]
        variables = {**(env or {}), "GIT_ALLOW_PROTOCOL": "none"}
        done = await self._processes.capture(argv, cwd, TIME_LIMIT, variables, exact=True)
        return done.output if done.code == 0 else ""


def with_config(inherited: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    """The variables that give git these settings, after any that `inherited` gives it."""
    count = inherited.get("GIT_CONFIG_COUNT", "")
    variables: dict[str, str] = {}
    for n, (key, value) in enumerate(settings.items(), int(count) if count.isdigit() else 0):
        variables |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        variables["GIT_CONFIG_COUNT"] = str(n + 1)
    return variables


def _allowed_git_dirs(top: Path) -> tuple[Path, ...]:
    """Where the repositories in a worktree may keep their files."""
    return top, top.resolve(), git_dir(top)


def _may_have_submodules(index: Path) -> bool:
    """False if the index surely has no submodule. It saves starting git to find out."""
    data = index.read_bytes() if index.is_file() else b""
    return (0o160000).to_bytes(4) in data or any(index.parent.glob("sharedindex.*"))


def printable(names: Iterable[str]) -> tuple[str, ...]:
    """The file names with invalid UTF-8 replaced, so that they can be stored and shown."""
    return tuple(os.fsencode(name).decode(errors="replace") for name in names)
