"""Lets a worker accept each request once, with no state on disk and no clock but its own."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

TICKET_SECONDS = 120  # how long a ticket is accepted; a new one is issued after half of that


@dataclass
class _Ticket:
    issued_at: float
    used_nonces: set[str] = field(default_factory=set)


class ReplayGuard:
    """Accepts a request only with a ticket that this process issued recently and a new nonce.

    Tickets are random and kept only in memory, so a restart invalidates all earlier requests.
    """

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._tickets: dict[str, _Ticket] = {}

    def ticket(self) -> str:
        newest = next(reversed(self._tickets), "")
        if not newest or self._age(newest) >= TICKET_SECONDS / 2:
            self._tickets = {t: kept for t, kept in self._tickets.items() if self._is_valid(t)}
            self._tickets[newest := secrets.token_hex(16)] = _Ticket(self._now())
        return newest

    def accept(self, ticket: str, nonce: str) -> bool:
        if not self._is_valid(ticket) or nonce in self._tickets[ticket].used_nonces:
            return False
        self._tickets[ticket].used_nonces.add(nonce)
        return True

    def _is_valid(self, ticket: str) -> bool:
        return ticket in self._tickets and self._age(ticket) < TICKET_SECONDS

    def _age(self, ticket: str) -> float:
        return self._now() - self._tickets[ticket].issued_at
