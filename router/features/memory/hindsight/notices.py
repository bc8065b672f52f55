"""What the user is told of their own Hindsight bank, and of a server that cannot be used."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Notice

Cause = Literal[
    "unreachable", "slow", "key", "no_bank", "refused", "strange", "no_summary", "nothing"
]


@dataclass(frozen=True)
class ServerProblem:
    cause: Cause
    detail: str = ""  # a status or a bank's name, never the server's words: they can quote secrets


@dataclass(frozen=True)
class BankSource:
    """A fact or a mental model in the user's bank that an answer rests on."""

    kind: Literal["fact", "model"]
    id: str
    text: str
    day: str = ""


@dataclass(frozen=True)
class BankEntry:
    """A directive or a mental model in the user's bank."""

    handle: str  # what the user types for it
    title: str
    text: str = ""
    active: bool = True


class BankListed(Notice, tag="BankListed"):
    why: Literal["directives", "mental"]
    bank: str
    entries: tuple[BankEntry, ...]


class BankNote(Notice, tag="BankNote"):
    why: Literal["writing", "unknown", "usage"]
    bank: str


class BankFailed(Notice, tag="BankFailed"):
    bank: str
    problem: ServerProblem
