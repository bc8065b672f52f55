"""Short replies, and help with a command."""

from __future__ import annotations

from typing import Literal

from router.model.notices.base import Notice


class SimpleReply(Notice, tag="Brief"):
    """A reply that needs no detail."""

    why: Literal[
        "no_iteration",
        "thread_only",
        "direct_message",
        "no_iterations",
        "nothing_to_stop",
        "nothing_to_retry",
        "retrying",
        "new_session",
        "bad_session_id",
        "busy",
        "answered_already",
        "too_late",
        "not_allowed",
        "withdrawn",
        "updated",
        "queue_empty",
        "no_backlog",
        "backlog_dropped",
        "no_changes",
        "not_git",
        "voice",
        "sticker",
        "empty",
        "provider_back",
        "host_back",
        "stalled",
    ]


class Help(Notice, tag="Help"):
    why: Literal["bound", "unbound"]
    everyday: tuple[str, ...]
    others: tuple[str, ...]


class Misused(Notice, tag="Misused"):
    """A command was typed wrongly; shows its usage."""

    command: str
