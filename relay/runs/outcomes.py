"""How a run ends."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal

from relay.runs.approvals import Clarification
from relay.stored_names import stored_as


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
    cause: Literal["error", "stalled", "overran", "killed"]
    detail: str = ""


Outcome = Answered | Asked | Postponed | ProviderDown | CannotRun | SessionLost | Rejected | Failed
