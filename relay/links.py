"""A link to another machine that can tell an absent worker from one with another secret."""

from __future__ import annotations

from typing import Literal, Protocol

from relay.host import Link, Presence

LinkStatus = Presence | Literal["wrong_secret"]


class AuthenticatedLink(Link, Protocol):
    """With a wrong secret its `state` is "away". `watch` tells each change of `status`."""

    status: LinkStatus
