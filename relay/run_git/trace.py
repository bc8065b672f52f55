"""Reads the log that the run's git keeps of its own commands, and says which refs they write."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from relay.git.layout import common_dir, git_dir
from relay.run_git.snapshot import STASH

MAX_TRACE = 64 * 1024 * 1024  # bytes read after one tool call
_WANTED = re.compile(rb'\{"event":"(start|alias|cmd_name|def_repo)"')
_CHANGING = re.compile(r"-[a-zA-Z]*[dDfmMC][a-zA-Z]*|--(del|forc|mov)\w*")
_TRANSFERS = ("fetch", "pull", "push")
_REPLACING_TAGS = {"-f", "--force", "-P", "--prune-tags"}
_MOVING_HEAD = ("commit", "reset", "merge", "rebase", "pull", "cherry-pick", "revert", "am")
_KINDS = {"branch": ("refs/heads/", "refs/remotes/"), "tag": ("refs/tags/",)}


@dataclass
class GitCommand:
    verb: str = ""
    words: list[str] = field(default_factory=list)  # its arguments, with aliases expanded
    worktree: str = ""  # empty if it ran in a git directory

    @property
    def arguments(self) -> list[str]:
        return self.words[self.words.index(self.verb) + 1 :] if self.verb in self.words else []

    @property
    def names_given(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def names(self, ref: str) -> bool:
        return not _spellings(ref).isdisjoint(self.arguments)

    def writes(self, ref: str) -> bool:
        """Whether it sets or deletes the ref, other than by moving the branch that it is on."""
        arguments, is_remote = self.arguments, ref.startswith("refs/remotes/")
        match self.verb:
            case "update-ref" | "symbolic-ref":
                targets = [word for word in arguments if word.startswith("refs/")]
                return "--stdin" in arguments or targets[:1] == [ref]
            case "branch" | "tag":
                return ref.startswith(_KINDS[self.verb]) and self._changes(ref)
            case "checkout" | "switch" | "worktree":
                flags = ("-B", "-C", "--force-create")
                pairs = pairwise(arguments)
                return any(a.endswith("B") or a in flags for a, b in pairs if b in _spellings(ref))
            case "rebase":
                return "--update-refs" in arguments and ref.startswith("refs/heads/")
            case "notes" | "replace":
                return ref.startswith(f"refs/{self.verb}/")
            case "filter-branch" | "fast-import":
                return not is_remote
            case _:
                return self.verb in _TRANSFERS and not is_remote and self._transfers_to(ref)

    @property
    def moves_head(self) -> bool:
        return self.verb in _MOVING_HEAD or (self.verb == "update-ref" and "HEAD" in self.arguments)

    @property
    def adds_to_stash(self) -> bool:
        others = ("list", "show", "apply", "create", "drop", "pop", "clear", "branch")
        return self.verb == "stash" and next(iter(self.arguments), "") not in others

    @property
    def drops_from_stash(self) -> bool:
        action = next(iter(self.arguments), "")
        if self.verb == "reflog":
            return action in ("delete", "expire", "drop") and any(
                "stash" in word or word == "--all" for word in self.arguments
            )
        is_drop = self.verb == "stash" and action in ("drop", "pop", "clear", "branch")
        return is_drop or (self.verb == "update-ref" and self.writes(STASH))

    def _changes(self, ref: str) -> bool:
        """For `git branch` and `git tag`. In `-f NAME START`, START is only read."""
        flags = "".join(word for word in self.arguments if _CHANGING.fullmatch(word))
        names = self.names_given
        if self.verb == "branch" and not re.search("[dDmMC]", flags):
            names = names[:1]
        return bool(flags) and not _spellings(ref).isdisjoint(names)

    def _transfers_to(self, ref: str) -> bool:
        arguments = self.arguments
        if self.verb == "push":  # only a push to this very repository changes its branches
            if not any(word.startswith((".", "/")) for word in arguments):
                return False
            if {"-d", "--delete"}.intersection(arguments):
                return self.names(ref)
        elif ref.startswith("refs/tags/") and _REPLACING_TAGS.intersection(arguments):
            return True
        targets = (word.rpartition(":")[2] for word in arguments if ":" in word)
        return any(
            target in _spellings(ref) or (target[-1:] == "*" and ref.startswith(target[:-1]))
            for target in targets
        )


def read(trace: Path, shared: Path) -> list[GitCommand]:
    """The logged commands that ran in the repository whose git directory is `shared`."""
    commands: defaultdict[str, GitCommand] = defaultdict(GitCommand)
    with suppress(OSError), trace.open("rb") as file:
        for line in filter(_WANTED.match, file.read(MAX_TRACE).split(b"\n")):
            with suppress(ValueError, KeyError, TypeError):  # any command can write to the file
                event = json.loads(line.decode(errors="replace"))
                command = commands[event["sid"]]
                if event["event"] == "cmd_name":
                    command.verb = str(event["name"])
                elif event["event"] == "def_repo":
                    command.worktree = command.worktree or str(event["worktree"])
                elif event["event"] == "alias":
                    at = command.words.index(event["alias"])
                    command.words[at : at + 1] = map(str, event["argv"])
                else:
                    command.words = [str(word) for word in event["argv"]]
    ours = {root for root in {c.worktree for c in commands.values()} if _is_in(root, shared)}
    return [command for command in commands.values() if command.worktree in ours]


def head_log(command: GitCommand, shared: Path) -> str:
    """The reflog of the HEAD of the checkout that the command ran in."""
    with suppress(OSError, ValueError):
        return str(git_dir(Path(command.worktree)).resolve().relative_to(shared) / "logs/HEAD")
    return "logs/HEAD"


def _is_in(worktree: str, shared: Path) -> bool:
    try:
        return not worktree or common_dir(Path(worktree)).resolve() == shared
    except (OSError, ValueError):
        return False


def _spellings(ref: str) -> set[str]:
    return {ref, ref.removeprefix("refs/"), ref.split("/", 2)[-1]}
