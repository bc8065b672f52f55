"""How abilities attach to the router. Its own commands and tools come the same way."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from relay.runs import PendingToolCall
from router.model.messages import Press
from router.model.notices import Notice
from router.model.records import Lane, Task
from router.runtime.command import Command
from router.runtime.context import AppContext, BackgroundWork
from router.runtime.scheduler import Job
from router.store.database import Transaction

A = TypeVar("A", bound=BaseModel)

Button = Callable[
    [AppContext, Press], Awaitable[Notice | None]
]  # returns a private word to the presser


class ToolError(Exception):
    """The agent is told this, as its call's failure."""


@dataclass(frozen=True)
class AgentTool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    call: Callable[[AppContext, Lane, Task, A], Awaitable[str]]
    offered: Callable[[Lane], bool] = lambda _: True


@dataclass(frozen=True)
class GuardResult:
    deny: str = ""
    remind: str = ""


class Guard(Protocol):
    async def before_call(self, tool_call: PendingToolCall) -> GuardResult: ...

    async def at_end(self) -> GuardResult:
        """To deny is to make the agent go on."""


@dataclass(frozen=True)
class Feature:
    commands: Sequence[Command] = ()
    buttons: Mapping[str, Button] = field(default_factory=dict)  # by their actions' verbs
    tools: Sequence[AgentTool[Any]] = ()
    jobs: Sequence[Job] = ()
    prepare: Callable[[AppContext], Awaitable[None]] | None = None  # before any work begins
    # Ends its unfinished work in an older database, and returns the place of each piece.
    after_restore: Callable[[AppContext, Transaction], Awaitable[Sequence[int]]] | None = None
    workers: Sequence[
        Callable[[AppContext], Awaitable[None]]
    ] = ()  # they follow the store for ever
    instructions: Callable[[AppContext, Lane], Awaitable[str]] | None = (
        None  # for the system prompt
    )
    allowed: tuple[str, ...] = ()  # permission rules that its instructions rely on
    background_work: BackgroundWork | None = None
    guard: Callable[[AppContext, Lane, Task], Awaitable[Guard]] | None = (
        None  # asked before each run
    )
