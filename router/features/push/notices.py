"""What a push tells the user."""

from __future__ import annotations

from typing import Literal

from relay.repo import Outgoing, PushFault, SecretPlace
from router.api import Action, Notice

_NEXT_STEPS = {"protected": ("push_branch",), "hook": ("push_fix",)}


class PushNote(Notice, tag="PushNote"):
    why: Literal[
        "listing",
        "nothing_new",
        "cancelled",
        "interrupted",
        "replaced",
        "fixing",
        "busy",
        "not_listed",
        "nothing_to_fix",
        "nothing_to_cancel",
        "in_place",
        "no_branch",
        "fix_in_thread",
    ]
    base: str


class PushListed(Notice, tag="PushListed"):
    """The commits of a push: before the user's tap, while they are sent, and afterwards."""

    why: Literal["offered", "changed", "sending", "pushed"]
    request: int
    serial: int
    outgoing: Outgoing
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("push_confirm", "push_cancel") if self.why in ("offered", "changed") else ()
        return tuple(Action(verb, self.request, self.serial) for verb in verbs)


class PushRefused(Notice, tag="PushRefused"):
    why: PushFault
    request: int
    serial: int
    base: str
    detail: str = ""
    secrets: tuple[SecretPlace, ...] = ()
    token_env: str = ""  # of the remote's forge, if that is known
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        if self.why == "no_remote":
            return ()
        verbs = (*_NEXT_STEPS.get(self.why, ()), "push_again", "push_cancel")
        own = tuple(Action(verb, self.request, self.serial) for verb in verbs)
        return (Action.for_command("sync"), *own) if self.why == "moved" else own
