"""Notices about a provider or a host that cannot be used."""

from __future__ import annotations

from typing import Annotated, Literal

from relay.runs import Fix, OutageKind, ProviderDown
from relay.stored_names import stored_as
from router.model.messages import Action
from router.model.notices.base import Notice


class Parked(Notice, tag="Parked"):
    why: OutageKind
    provider: str
    message: Annotated[str, stored_as("words")]
    found_by: Literal["health", "probe", "run"]
    retry_at: float  # 0 once the task no longer waits
    lane: int
    is_brief: bool = False  # the user has had the details in another thread
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("retry", self.lane),) if self.retry_at else ()


class HostAway(Notice, tag="HostAway"):
    host: str
    pings = True


class HostSecretWrong(Notice, tag="HostSecretWrong"):
    host: str
    pings = True


class LongOutage(Notice, tag="LongOutage"):
    provider: str
    message: Annotated[str, stored_as("words")]
    seconds: float
    lane: int
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("retry", self.lane),)


class LeftOut(Notice, tag="LeftOut"):
    """What was taken out of the session, because the provider rejects it."""

    why: Literal["attachments", "media", "tool_result", "history"]
    message: Annotated[str, stored_as("words")]


class Held(Notice, tag="Held"):
    why: Literal[
        "account",
        "rejected",
        "missing",
        "too_old",
        "no_key",
        "refused",
        "bare",
        "workspace",
        "setup",
        "sandbox",
        "crashes",
    ]
    detail: str
    lane: int
    provider: str = ""
    found_by: Literal["health", "probe", "run"] = "run"
    fix: Fix = ""
    command: str = ""
    pings = True

    @classmethod
    def of(cls, fault: ProviderDown, lane: int, provider: str) -> Held:
        return cls(
            "account", fault.message, lane, provider, fault.found_by, fault.fix, fault.command
        )

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("retry_setup", "skip_setup") if self.why == "setup" else ("retry",)
        return tuple(Action(verb, self.lane) for verb in verbs)


class FailedOver(Notice, tag="FailedOver"):
    why: Literal["away", "back"]
    source: str
    target: str
    message: Annotated[str, stored_as("words")]
