"""What comes out of a run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from relay.runs.approvals import Approval
from relay.runs.outcomes import Outcome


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
class ModelResponded:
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
class Gauges:
    """How much is used, from 0 to 1, of the context and of the plan's windows. None if unknown."""

    context: float | None = None
    five_hour: float | None = None
    seven_day: float | None = None


@dataclass(frozen=True)
class Usage:
    tokens: int = 0
    cost: float = 0  # US dollars, as Claude Code estimates it
    input: int = 0  # the tokens by kind
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    gauges: Gauges = Gauges()  # as last reported

    @property
    def counts(self) -> dict[str, Any]:
        """The fields that add up over runs."""
        return {name: value for name, value in vars(self).items() if name != "gauges"}

    def __add__(self, other: Usage) -> Usage:
        sums = {name: count + other.counts[name] for name, count in self.counts.items()}
        return Usage(**sums, gauges=self.gauges if other.gauges == Gauges() else other.gauges)


@dataclass(frozen=True)
class Ended:
    """Always the last event."""

    outcome: Outcome
    usage: Usage = Usage()


RunUpdate = (
    Started
    | PromptTaken
    | Compacted
    | ModelResponded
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
