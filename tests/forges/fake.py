"""A `Forge` in memory, over a real bare repository that the code under test pushes to."""

import subprocess
import tempfile
from dataclasses import dataclass, field, replace

from relay.forges.base import (
    CheckState,
    CommitCheck,
    ForgeRefusal,
    ForgeRefusedError,
    MergeMethod,
    PullComment,
    PullRequest,
    PullState,
)

GIT = ("git", "-c", "user.name=Forge", "-c", "user.email=forge@example.com")


def git(folder, *args):
    done = subprocess.run([*GIT, *args], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


@dataclass
class FakePull:
    number: int
    branch: str
    base: str
    title: str
    text: str
    ended: PullRequest | None = None
    comments: list = field(default_factory=list)


class FakeForge:
    """Also a `Forges` that knows this one remote, so `app.forges = FakeForge(bare)` is enough."""

    poll = 60.0
    url = "https://forge.example"
    token_env = "FORGE_TOKEN"

    def __init__(self, bare):
        self.bare = bare
        self.pulls = {}
        self.methods = tuple(MergeMethod)
        self.protection = ""  # if set, merges are refused with these words
        self.error = None  # if set, every call raises it
        self.calls = []
        self._checks = {}
        self._logs = {}

    def find(self, remote_url):
        return self if remote_url == str(self.bare) else None

    # What CI and other people do.

    def report(self, commit, name, state, log=""):
        check = CommitCheck(name, CheckState(state), f"{self.url}/{commit}/{name}")
        self._checks.setdefault(commit, {})[name] = check
        self._logs[check.url] = log

    def comment(self, number, author, text, **where):
        comments = self.pulls[number].comments
        comments.append(PullComment(f"comment-{len(comments) + 1}", author, text, **where))

    def tip(self, branch):
        return git(self.bare, "rev-parse", f"refs/heads/{branch}")

    # The protocol.

    async def token(self):
        self._called("token")
        return "fake-forge-token"

    async def merge_methods(self, base=""):
        self._called("merge_methods")
        return self.methods

    async def open_pull(self, branch, base, title, text):
        self._called("open_pull")
        found = self._latest(branch, base)
        if found and found.state is PullState.OPEN:
            return found
        if not git(self.bare, "branch", "--list", branch):
            raise ForgeRefusedError(ForgeRefusal.INVALID, f"no branch {branch}")
        number = len(self.pulls) + 1
        self.pulls[number] = FakePull(number, branch, base, title, text)
        return self._view(number)

    async def find_pull(self, branch, base):
        self._called("find_pull")
        return self._latest(branch, base)

    async def pull(self, number):
        self._called("pull")
        return self._view(number)

    async def edit_pull(self, number, text):
        self._called("edit_pull")
        self.pulls[number].text = text

    async def close_pull(self, number):
        self._called("close_pull")
        if (pull := self._view(number)).state is PullState.OPEN:
            self.pulls[number].ended = replace(pull, state=PullState.CLOSED, has_conflicts=False)

    async def checks(self, commit):
        self._called("checks")
        return tuple(check for _, check in sorted(self._checks.get(commit, {}).items()))

    async def log(self, check):
        self._called("log")
        return self._logs[check.url]

    async def comments(self, number):
        self._called("comments")
        return tuple(self.pulls[number].comments)

    async def merge(self, number, commit, method):
        self._called("merge")
        pull = self._view(number)
        if pull.state is PullState.MERGED:
            return pull
        if pull.state is PullState.CLOSED:
            raise ForgeRefusedError(ForgeRefusal.INVALID, "The pull request is closed.")
        if pull.head != commit:
            raise ForgeRefusedError(ForgeRefusal.HEAD_MOVED)
        if pull.has_conflicts:
            raise ForgeRefusedError(ForgeRefusal.CONFLICT)
        if self.protection or method not in self.methods:
            raise ForgeRefusedError(ForgeRefusal.PROTECTED, self.protection or f"{method} is off")
        self._land(pull, method)
        merged = replace(pull, state=PullState.MERGED, merge_commit=self.tip(pull.base))
        self.pulls[number].ended = merged
        return merged

    def _called(self, name):
        self.calls.append(name)
        if self.error:
            raise self.error

    def _latest(self, branch, base):
        numbers = [
            n for n, pull in self.pulls.items() if (pull.branch, pull.base) == (branch, base)
        ]
        return self._view(numbers[-1]) if numbers else None

    def _view(self, number):
        if not (pull := self.pulls.get(number)):
            raise ForgeRefusedError(ForgeRefusal.NOT_FOUND)
        if pull.ended:
            return pull.ended
        head = self.tip(pull.branch)
        trial = [*GIT, "merge-tree", "--write-tree", pull.base, head]
        conflicts = subprocess.run(trial, cwd=self.bare, capture_output=True).returncode == 1
        url = f"{self.url}/pulls/{number}"
        return PullRequest(
            number, url, PullState.OPEN, head, pull.base, has_conflicts=conflicts, text=pull.text
        )

    def _land(self, pull, method):
        title = f"{self.pulls[pull.number].title} (#{pull.number})"
        with tempfile.TemporaryDirectory() as clone:
            git(clone, "clone", "--quiet", "--branch", pull.base, str(self.bare), ".")
            if method is MergeMethod.MERGE:
                git(clone, "merge", "--no-ff", "-m", title, pull.head)
            elif method is MergeMethod.SQUASH:
                git(clone, "merge", "--squash", pull.head)
                git(clone, "commit", "-m", title)
            else:
                git(clone, "rebase", "--force-rebase", pull.base, pull.head)
            git(clone, "push", "origin", f"HEAD:refs/heads/{pull.base}")
