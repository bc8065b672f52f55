"""The replies that are sent to a run."""

from __future__ import annotations

from dataclasses import dataclass

from relay.runs.spec import Prompt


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
