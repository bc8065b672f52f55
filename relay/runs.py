"""The data types of an agent run: its specification, events, outcomes and replies."""

from __future__ import annotations

import uuid
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Annotated, Literal

from relay.stored_names import stored_as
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
class Tool:
    """A tool of ours that the agent may call."""

    name: str
    description: str
    schema: str  # JSON Schema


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
    mode: Mode = Mode.EDIT
    read_only: bool = False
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


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


# Questions and approvals that pause a run


@dataclass(frozen=True)
class Option:
    label: str
    description: str
    preview: str = ""


@dataclass(frozen=True)
class Clarification:
    question: str
    header: str
    options: tuple[Option, ...]
    multi_select: bool = False


# An escape is a command that leaves the sandbox. A service is one port of one host.
ApprovalKind = Literal["tool", "command", "escape", "host", "service", "job", "unconfined_job"]


@dataclass(frozen=True)
class Approval:
    """A tool call, or a plan, that needs the user's permission."""

    tool: str
    detail: str  # the command, the plan, the host or the arguments, whole
    cwd: str
    rules: tuple[str, ...] = ()  # what "always" would allow, for a tool
    is_plan: bool = False
    description: str = ""  # varies between identical calls, so `covers` ignores it
    kind: ApprovalKind = "tool"
    command: str = ""  # the one that wants a host, if that is known
    prefixes: tuple[str, ...] = ()  # what "always" would allow, for a command or an escape

    @property
    def is_for_network(self) -> bool:
        return self.kind in ("host", "service")

    def covers(self, other: Approval) -> bool:
        if self.kind != other.kind and {self.kind, other.kind} & {"escape", "unconfined_job"}:
            return False
        return (self.tool, self.detail, self.cwd) == (other.tool, other.detail, other.cwd)


# How a run ends


class OutageKind(StrEnum):
    QUOTA = "quota"
    BUSY = "busy"  # overloaded, or too many requests at once
    DOWN = "down"
    ACCOUNT = "account"  # a key, a balance or a model name that only the user can fix
    UNKNOWN = "unknown"  # it refuses even a probe, and does not say why


# What the user must fix in an `ACCOUNT` outage. Empty if the error does not say.
Fix = Literal["", "key", "login", "balance", "plan", "model", "account", "client"]


@dataclass(frozen=True)
class Answered:
    text: str  # the final reply alone: what came before it was in `Wrote` events


@dataclass(frozen=True)
class Asked:
    clarifications: tuple[Clarification, ...]
    lead: str = ""  # what the model wrote just before asking


@dataclass(frozen=True)
class Postponed:
    """The run ended with an approval still open."""


@dataclass(frozen=True)
class ProviderDown:
    kind: Annotated[OutageKind, stored_as("trouble")]
    message: Annotated[str, stored_as("words")]  # the provider's own
    found_by: Literal["health", "probe", "run"] = "run"
    resets_at: float | None = None
    fix: Fix = ""
    command: str = ""  # a command that fixes it, to run on the agent's machine
    is_explained: bool = True  # false where nothing but the status was recognised
    may_pass: bool = False  # may be temporary: ask the user only if a few retries fail


@dataclass(frozen=True)
class CannotRun:
    """Something on this machine needs the user before any run can start."""

    cause: Literal[
        "missing", "too_old", "no_key", "refused", "bare", "workspace", "setup", "sandbox"
    ]
    detail: str
    command: str = ""  # a command that fixes it, to run on this machine


@dataclass(frozen=True)
class SessionLost:
    detail: str


@dataclass(frozen=True)
class Rejected:
    """The provider answers, but will not take this request.

    With `media`, the agent has already dropped the image or the document from its session.
    """

    cause: Literal["unknown", "conversation", "too_long", "media"]
    message: Annotated[str, stored_as("words")]


@dataclass(frozen=True)
class Failed:
    cause: Literal["error", "stalled", "overran"]
    detail: str = ""


Outcome = Answered | Asked | Postponed | ProviderDown | CannotRun | SessionLost | Rejected | Failed


# What comes out of a run


@dataclass(frozen=True)
class Started:
    session: str
    plugins: tuple[str, ...] = ()


@dataclass(frozen=True)
class PromptTaken:
    """The agent has received a prompt."""

    prompt_id: str
    digest: str  # of the first block of the message, as it went over the wire


@dataclass(frozen=True)
class Compacted:
    """The agent has replaced the session's history with a summary."""


@dataclass(frozen=True)
class ModelSpoke:
    """The model has produced its first output in this run, so the provider works."""


@dataclass(frozen=True)
class Wrote:
    """A part of the answer. A later one, or the outcome, may repeat it: see `passages.joined`."""

    text: str


@dataclass(frozen=True)
class Narrated:
    """A short progress line that the agent wrote between tool calls."""

    line: str


@dataclass(frozen=True)
class McpServersChecked:
    failed: tuple[str, ...]
    connected: tuple[str, ...]


@dataclass(frozen=True)
class Todo:
    text: str
    state: str  # pending, in_progress, completed or failed


@dataclass(frozen=True)
class ToolStarted:
    summary: str
    todos: tuple[Todo, ...] | None = None  # the new to-do list, if this call sets one


@dataclass(frozen=True)
class ToolFinished:
    still_running: str  # the summary of another call, or ""


@dataclass(frozen=True)
class SubagentsChanged:
    """The run's subagents, each as an item of a to-do list."""

    parts: tuple[Todo, ...]


@dataclass(frozen=True)
class SubagentStarted:
    """A subagent has started, perhaps in a worktree of its own."""

    agent: str


@dataclass(frozen=True)
class ModeChanged:
    planning: bool


@dataclass(frozen=True)
class Steered:
    """The agent has read a message that was sent in mid-turn with `Steer`."""

    prompt_id: str


@dataclass(frozen=True)
class ApprovalWanted:
    """Reply with `Allow`, `Refuse` or `Postpone`."""

    id: str
    approval: Approval


@dataclass(frozen=True)
class ToolCalled:
    """Reply with `ToolResult`, or with `Refuse` or `Postpone` if it needed an approval."""

    id: str
    name: str
    arguments: str  # JSON


@dataclass(frozen=True)
class PendingToolCall:
    """A tool call that is about to run. Reply with `HookDecision`."""

    id: str
    tool: str
    summary: str
    text: str  # the command, what is written, or the arguments; empty if it only reads
    file: str = ""  # the one that it writes
    cwd: str = ""
    is_shell: bool = False

    @property
    def line(self) -> str:
        return self.text if self.is_shell else self.summary


@dataclass(frozen=True)
class TurnEnding:
    """The agent is about to end its turn. Reply with `HookDecision`; a denial continues it."""

    id: str


@dataclass(frozen=True)
class Usage:
    tokens: int = 0
    cost: float = 0  # US dollars, as Claude Code estimates it
    input: int = 0  # the tokens by kind
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Ended:
    """Always the last event."""

    outcome: Outcome
    usage: Usage = Usage()


RunUpdate = (
    Started
    | PromptTaken
    | Compacted
    | ModelSpoke
    | Wrote
    | Narrated
    | McpServersChecked
    | ToolStarted
    | ToolFinished
    | SubagentsChanged
    | SubagentStarted
    | ModeChanged
    | Steered
)
RunEvent = RunUpdate | ApprovalWanted | ToolCalled | PendingToolCall | TurnEnding | Ended


# Replies that are sent to a run


@dataclass(frozen=True)
class Allow:
    id: str
    always: bool = False


@dataclass(frozen=True)
class Refuse:
    id: str
    reason: str


@dataclass(frozen=True)
class Postpone:
    """Do not run the call, and end the run: the user will answer later."""

    id: str


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str
    is_error: bool = False
    image: str = ""  # a PNG or a JPEG, in base64


@dataclass(frozen=True)
class HookDecision:
    id: str
    deny: str = ""  # the reason for denying; empty allows it
    remind: str = ""  # what the model is told once the call has run
    pauses: bool = False  # with a denied call: end the run, as `Postpone` does


@dataclass(frozen=True)
class Steer:
    prompt: Prompt


@dataclass(frozen=True)
class OpenServices:
    """Let the run's later commands reach these too. See `Sandbox.services`."""

    services: tuple[str, ...]


Reply = Allow | Refuse | Postpone | ToolResult | HookDecision | Steer | OpenServices
