"""What a run is asked to do, and how."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import ClassVar, Literal

from relay.workspace import Workspace

Auth = Literal["auto", "bearer", "api_key"]

# Write this in a system prompt, and the agent puts in the name of its tool for asking the user.
QUESTION_TOOL = "$QUESTION_TOOL"
JOB_TOOL = "start_job"  # the one tool of ours that may ask for an approval


class Mode(StrEnum):
    """How much the agent may do without asking. The values are what users write in the config."""

    EDIT = "acceptEdits"  # change files in its directories
    ASK = "manual"  # only read
    PLAN = "plan"  # only read, until the user has approved a plan
    AUTO = "auto"  # whatever the agent's own check finds safe
    UNRESTRICTED = "bypassPermissions"


@dataclass(frozen=True)
class Provider:
    """Where the model comes from. With no URL and no key, Claude Code's own settings decide."""

    name: str = "claude"
    base_url: str = ""
    api_key_env: str = ""  # the variable's name: the key itself never leaves its machine
    model: str = ""
    health_url: str = ""
    agent: Literal["claude", "codex"] = "claude"  # the agent program that calls this provider
    auth: Auth = "auto"  # how the key is sent


@dataclass(frozen=True)
class Prompt:
    """One user message. `text` is sent untouched, and the rest follows in blocks of its own."""

    text: str
    context: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # those that prove to be images are shown to the model
    is_slash_command: bool = False  # let Claude Code interpret the text
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass(frozen=True)
class Update:
    """How the instructions differ from the session's system prompt.

    The agent tells the model whatever its conversation lacks, in a block that carries the `id`.
    """

    NONE: ClassVar[str] = "0"  # the id of no difference, with which every conversation begins

    id: str
    whole: str  # all of the difference, for a conversation in any state
    steps: tuple[tuple[str, str], ...] = ()  # the ids of earlier updates, and what each one lacks

    def text_after(self, latest: str | None) -> str:
        """What to tell a conversation whose latest update has this id. None if that is unknown."""
        if latest == self.id:
            return ""
        return next((text for earlier, text in self.steps if earlier == latest), self.whole)


@dataclass(frozen=True)
class Tool:
    """A tool of ours that the agent may call."""

    name: str
    description: str
    schema: str  # JSON Schema
    is_deferred: bool = False  # an agent that can search for tools is given only its name


@dataclass(frozen=True)
class Sandbox:
    """Confines a run's commands to a worktree, where they then need no approval."""

    workspace: Workspace
    allowed_hosts: tuple[str, ...] = ()  # that commands may reach without asking
    services: tuple[str, ...] = ()  # the same for single ports, each as `host:port`


@dataclass(frozen=True)
class ProjectConfig:
    """A copy of the project's agent settings, which starts none of a worktree's code unconfined."""

    root: str
    readable: tuple[str, ...] = ()  # where its skills' files are
    need_sandbox: tuple[str, ...] = ()  # what was left out because there is no sandbox
    unconfinable: tuple[str, ...] = ()  # what is always left out


@dataclass(frozen=True)
class RunSpec:
    cwd: str
    prompt: Prompt
    provider: Provider = Provider()
    session: str | None = None  # None starts a new one
    maybe_sent: bool = False  # an earlier run may have put this prompt in the session
    system: str = ""
    update: Update | None = None  # goes with the prompt, so it is no reason for a new process
    mode: Mode = Mode.EDIT
    read_only: bool = False
    may_ask: bool = True  # whether a read-only run has the tool for asking the user
    allowed: tuple[str, ...] = ()  # in the agent's own syntax: from the config, or `Approval.rules`
    extra_dirs: tuple[str, ...] = ()
    tools: tuple[Tool, ...] = ()
    bare: bool = False  # no tools, no project files and no session: `system` is all it is told
    guarded: bool = False  # every tool call, and the turn's end, waits for a `HookDecision`
    plugin_dirs: tuple[str, ...] = ()
    schema: str = ""  # a JSON Schema for the answer, if the agent can enforce one
    stall_after: float = 180
    max_seconds: float = 4 * 3600
    linger: float = 0  # seconds to keep the process alive for the session's next prompt
    resume_at: str = ""  # continue in a copy of the session that ends with this entry
    is_trial: bool = False  # nothing is saved to the session
    sandbox: Sandbox | None = None
    project_config: ProjectConfig | None = None  # read in place of the settings in `cwd`


@dataclass(frozen=True)
class SessionPoints:
    """The ids of the session entries around one prompt, for use as `RunSpec.resume_at`."""

    before: str = ""  # the last one before the prompt; empty if the prompt was never saved
    last_reply: str = ""  # the model's latest since the prompt, if it has made one
    is_first: bool = False  # the model had said nothing before the prompt
    end: str = ""  # the model's latest in the whole session


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]
