"""Says what a process was started with, so that one is reused only where a new one would match."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay.agents.claude import launch, transcript
from relay.agents.claude.project_config import memory_files
from relay.agents.claude.project_config.variables import PERSONAL, SHARED
from relay.agents.claude.sandbox.settings import SandboxLaunch
from relay.git.layout import git_dir, root_of
from relay.runs import Mode, Prompt, RunSpec

_WRITTEN_WHEN_HEAD_MOVES = ("HEAD", "logs/HEAD", "reftable")


@dataclass(frozen=True)
class LaunchKey:
    """All that a process reads or is given before its first prompt.

    A process that has had a prompt serves only an equal key. For an unused one, see `can_become`.
    """

    fixed: object  # all that cannot be changed once it has started
    system: str
    mode: Mode
    grants: frozenset[tuple[str, str]]  # a process can be given more, but none can be taken away
    head: object = field(compare=False)  # a new session is told the commits seen at the start

    @classmethod
    def of(
        cls, spec: RunSpec, sandbox: SandboxLaunch | None, program: str, env: Mapping[str, str]
    ) -> LaunchKey:
        cwd, home = Path(spec.cwd), Path(env.get("HOME") or Path.home())
        files = (
            memory_files.modified_times(cwd, transcript.home(env), home),
            _modified(Path(program), *_settings_files(spec, transcript.home(env))),
            # A directory that was removed and made again has another inode.
            (place := _stat(cwd)) and place.st_ino,
        )
        fixed = _without_late_parts(spec), sandbox and _confinement(sandbox), env, files
        head = None if spec.session else _head(cwd)
        return cls(fixed, spec.system, launch.mode(spec), _grants(spec), head)

    def can_become(self, wanted: LaunchKey) -> bool:
        """Whether an unused process can be made the same as one that starts with `wanted`."""
        # The other modes are not switched to or from: they have effects from the start.
        can_switch = {self.mode, wanted.mode} <= {Mode.EDIT, Mode.ASK, Mode.PLAN}
        has_mode = can_switch or self.mode == wanted.mode
        is_current = (self.fixed, self.head) == (wanted.fixed, wanted.head)
        return is_current and has_mode and self.grants <= wanted.grants


def _without_late_parts(spec: RunSpec) -> RunSpec:
    """The spec without what belongs to one request, or has another place in the key."""
    spec = replace(spec, prompt=Prompt("", id=""), update=None, maybe_sent=False)
    spec = replace(spec, session=None, resume_at="")
    return replace(spec, system="", mode=Mode.EDIT, allowed=(), sandbox=None)


def _settings_files(spec: RunSpec, claude_home: Path) -> Iterator[Path]:
    """A waiting process can miss an edit of these, and would then ignore a new `deny` rule."""
    yield claude_home / "settings.json"
    if spec.project_config is None:  # a copy gets another name when its content changes
        for directory in (Path(spec.cwd), *Path(spec.cwd).parents):
            yield from (directory / name for name in (SHARED, PERSONAL, ".mcp.json"))


def _grants(spec: RunSpec) -> frozenset[tuple[str, str]]:
    grants = {("rule", rule) for rule in spec.allowed}
    if spec.sandbox:
        grants |= {("host", host) for host in spec.sandbox.allowed_hosts}
        grants |= {("service", service) for service in spec.sandbox.services}
    return frozenset(grants)


def _confinement(sandbox: SandboxLaunch) -> object:
    """The sandbox's part of the launch, without the hosts, which are grants."""
    return sandbox.settings | {"network": None}, sandbox.directories, sandbox.env


def _head(cwd: Path) -> object:
    root = root_of(cwd)
    return root and _modified(*(git_dir(root) / name for name in _WRITTEN_WHEN_HEAD_MOVES))


def _modified(*files: Path) -> list[int | None]:
    return [found.st_mtime_ns if found else None for found in map(_stat, files)]


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
