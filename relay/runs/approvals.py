"""The questions and approvals that pause a run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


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
