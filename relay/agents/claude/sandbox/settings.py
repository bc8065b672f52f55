"""Turns a workspace's file limits into Claude Code's sandbox settings.

No setting here lets a command run unasked: `calls.py` does that, once the sandbox is confirmed.
"""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from relay import atomic
from relay.agents.claude import transcript
from relay.agents.claude.project_config.variables import with_settings
from relay.agents.claude.wire import Json
from relay.git.layout import common_dir, git_dir
from relay.runs import Sandbox
from relay.sandbox import commondir, placeholders
from relay.sandbox.limits import FileLimits
from relay.workspace import Workspace

# Denied even if they are not set yet: a provider or a login helper may set them later.
_ALWAYS_SECRET = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_MESSAGING_TOKEN",
)
# What git keeps during a merge or a rebase. While a command runs, Claude Code puts an empty file
# at each denied path that is missing, and git would take that for an operation under way.
_PASSING_GIT_STATE = re.compile(r"[A-Z]+_[A-Z_]+|rebase-(merge|apply)|sequencer|sharedindex\..*")
_VENV = "HERMES_VENV"  # the variable that names the worktree's virtual environment
_UNSIGNED = "'commit.gpgSign=false' 'tag.gpgSign=false'"


@dataclass(frozen=True)
class SandboxLaunch:
    """What a sandboxed process is started with."""

    limits: FileLimits
    settings: Json
    directories: tuple[str, ...]  # that the file tools may use besides the working directory
    env: Mapping[str, str]


def prepare(
    sandbox: Sandbox, limits: FileLimits, env: Mapping[str, str], config_root: str
) -> SandboxLaunch:
    """Work out the launch, and write the file that it needs. `env` is what the process inherits."""
    workspace = sandbox.workspace
    limits = _lasting(limits, workspace, env)
    own = (path for path in _own_session_files(workspace, env) if not limits.can_read(path))
    limits = replace(limits, read_only=(*limits.read_only, *own))
    variables = with_settings(env, config_root)
    secrets = {name for name, value in variables if limits.is_secret(name, value)}
    settings = {
        "enabled": True,
        "failIfUnavailable": True,
        "autoAllowBashIfSandboxed": False,
        "filesystem": _filesystem(limits, workspace),
        "network": {"allowedDomains": list(sandbox.allowed_hosts)},
        "credentials": {
            "envVars": [{"name": n, "mode": "deny"} for n in sorted({*secrets, *_ALWAYS_SECRET})]
        },
    }
    # A package in a monorepo shares its lock file and its tools with the whole worktree.
    directories = (workspace.root,) if workspace.subdir else ()
    env_file = _write_env_file(workspace, limits.variables, env.get("CLAUDE_ENV_FILE", ""))
    own_env = {"CLAUDE_ENV_FILE": str(env_file), _VENV: str(Path(workspace.workdir, ".venv"))}
    return SandboxLaunch(limits, settings, directories, own_env)


def _lasting(limits: FileLimits, workspace: Workspace, env: Mapping[str, str]) -> FileLimits:
    """The limits in a form that stays the same from one turn to the next.

    A change costs a new process, and Claude Code then adds 12 kB about it to the conversation.
    """
    shared = common_dir(Path(workspace.root)).resolve()
    # Claude Code protects these and other worktrees' records, but not from a monorepo's package.
    made_by_claude = (shared / "glab-cli", shared / "remotes")
    are_protected = sys.platform == "linux" and shared.name == ".git" and not workspace.subdir

    def is_left_out(path: Path) -> bool:
        if path in made_by_claude or path.parent == shared / "worktrees":
            return are_protected
        return bool(_PASSING_GIT_STATE.fullmatch(path.name)) and limits.can_write(path.parent)

    private = (path.resolve() for path in _private_folders(limits.home, env))
    return replace(
        limits,
        read_only=tuple(path for path in limits.read_only if not is_left_out(path)),
        hidden=tuple(sorted({*limits.hidden, *private})),
    )


def _filesystem(limits: FileLimits, workspace: Workspace) -> Json:
    def names(paths: Iterable[Path]) -> list[str]:
        return [str(path) for path in paths]

    # Claude Code lets a denied write override every allowed one below it, so list no others.
    denied = (path for path in limits.read_only if limits.can_write(path.parent))
    # These may not exist yet. Claude Code denies some itself, but not from a monorepo's package.
    root = Path(workspace.root)
    shared = common_dir(root)
    in_git = [shared / name for name in placeholders.DENIED_IN_GIT]
    in_git.append(git_dir(root) / "config.worktree")
    if commondir.can_pin(shared):
        in_git.append(shared / commondir.NAME)
    return {
        "disabled": False,
        "allowWrite": names(limits.writable),
        "denyWrite": names(sorted({*denied, *in_git})),
        "denyRead": names(limits.hidden),
        "allowRead": names(path for path in limits.read_only if not limits.can_read(path.parent)),
    }


def _private_folders(home: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Credential stores that a machine lacks until Claude Code's first session makes them."""
    yield from (transcript.home(env) / name for name in ("debug", "file-history", "projects"))
    yield Path(env.get("XDG_CONFIG_HOME") or home / ".config", "anthropic")


def _own_session_files(workspace: Workspace, env: Mapping[str, str]) -> Iterator[Path]:
    """Where Claude Code saves this worktree's long tool results, and the project's memory."""
    projects = (transcript.home(env) / "projects").resolve()
    yield projects / _folder_name(workspace.workdir)
    yield projects / _folder_name(workspace.checkout) / "memory"


def _folder_name(directory: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "-", str(Path(directory).resolve()))


def _write_env_file(workspace: Workspace, variables: Mapping[str, str], users_file: str) -> Path:
    """Write the script that Claude Code runs before each command.

    The process's own environment would also reach the user's hooks and MCP servers. Those are not
    confined, so they must not run code from caches that a command can write. Nor must a command
    that leaves the sandbox, which is also why only a confined command has `.venv` activated.
    Signing is off because the keys are hidden: the router signs the merge.

    All of a project's iterations share the script, so it must name no worktree.
    """
    venv = f'"${_VENV}"'
    lines = [f". {shlex.quote(users_file)}"] if users_file else []
    lines += (
        'if [ -n "${SANDBOX_RUNTIME:-}" ]; then',
        *(f"  export {name}={shlex.quote(value)}" for name, value in variables.items()),
        f'  export GIT_CONFIG_PARAMETERS="{_UNSIGNED} ${{GIT_CONFIG_PARAMETERS:-}}"',
        # In a subagent's own worktree, an editable install would import the iteration's code.
        f'  if [ -d {venv}/bin ] && [ "${{PWD#*/.claude/worktrees/}}" = "$PWD" ]; then',
        f'    export VIRTUAL_ENV={venv} PATH={venv}/bin:"$PATH"',
        "  fi",
        "fi",
    )
    file = Path(workspace.data, "sandbox", "environment.sh")
    atomic.write_if_changed(file, "\n".join((*lines, "")).encode(errors="surrogateescape"))
    return file
