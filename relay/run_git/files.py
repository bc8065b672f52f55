"""Where the router keeps its records of one worktree's git."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from relay.git.cli import with_config
from relay.git.layout import common_dir, is_intact
from relay.runs import RunSpec
from relay.sandbox.limits import FileLimits
from relay.workspace import Workspace


@dataclass(frozen=True)
class RunGitFiles:
    """The files in `git/NAME/`, beside `worktrees/NAME/` in a project's data folder."""

    data: Path
    name: str

    @classmethod
    def of(cls, workspace: Workspace) -> RunGitFiles:
        return cls(Path(workspace.data), Path(workspace.root).name)

    @property
    def root(self) -> Path:
        return self.data / "worktrees" / self.name

    @property
    def folder(self) -> Path:
        return self.data / "git" / self.name

    @property
    def settings(self) -> Path:
        """A folder of extra git settings, which commands may read."""
        return self.folder / "settings"

    @property
    def trace(self) -> Path:
        """Where the run's git logs its commands. It is the only file that commands may write."""
        return self.folder / "trace"

    @property
    def placeholders(self) -> Path:
        """The paths where a killed sandbox may have left a placeholder."""
        return self.folder / "placeholders.json"

    @property
    def refs(self) -> Path:
        """The refs as they were last seen."""
        return self.folder / "refs.json"

    @property
    def shared(self) -> Path | None:
        """The repository's shared git directory, unless the worktree is gone or damaged."""
        return common_dir(self.root) if is_intact(self.root) else None

    def added_to(self, limits: FileLimits) -> FileLimits:
        """Create the files that commands use, and return limits that let them."""
        self.settings.mkdir(parents=True, exist_ok=True)
        self.trace.touch(mode=0o600)
        return replace(
            limits,
            writable=(*limits.writable, self.trace.resolve()),
            read_only=(*limits.read_only, self.settings.resolve()),
        )


def git_environment(spec: RunSpec, inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables that make a sandboxed run's git use its worktree's files."""
    if spec.sandbox is None:
        return {}
    files = RunGitFiles.of(spec.sandbox.workspace)
    return {
        "GIT_TRACE2_EVENT": str(files.trace.resolve()),
        "GIT_TRACE2_EVENT_BRIEF": "1",
        "GIT_TRACE2_EVENT_NESTING": "1",
        **with_config(inherited, {"include.path": str(files.settings.resolve() / "config")}),
    }
