"""What a feature can add to the router. The built-in commands and tools are added the same way."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from relay.runs import Approval, PendingToolCall, Tool
from router.model.instructions import PromptSection
from router.model.messages import Press
from router.model.notices import Notice
from router.model.records import Lane, Task
from router.runtime.command import Command
from router.runtime.context import (
    AbandonWarning,
    AppContext,
    BackgroundWork,
    BindingOffer,
    OpenCheck,
    OverrideListener,
    StatusSection,
    WaitingSource,
)
from router.runtime.scheduler import Periodic
from router.store.database import Transaction

A = TypeVar("A", bound=BaseModel)

# Handles a button press. A notice that it returns is shown only to the user who pressed.
Button = Callable[[AppContext, Press], Awaitable[Notice | None]]


class ToolError(Exception):
    """Raised by a tool. The agent gets the message as the result of its failed call."""


@dataclass(frozen=True)
class ToolImage:
    """A tool's result that has a picture."""

    text: str
    base64: str  # of a PNG or a JPEG


@dataclass(frozen=True)
class ToolCommand:
    """A tool's wish to run a shell command. `run` is called once the guards and the user agree."""

    command: str
    approval: Approval | None  # None if it needs none
    run: Callable[[], Awaitable[str]]


@dataclass(frozen=True)
class AgentTool(Generic[A]):
    """A tool that the router offers to the agent. `call` returns what the agent gets."""

    name: str
    description: str
    arguments: type[A]
    call: Callable[[AppContext, Lane, Task, A], Awaitable[str | ToolImage | ToolCommand]]
    offered: Callable[[Lane], bool] = lambda _: True
    is_deferred: bool = False  # for one that is seldom used: loading it costs a model request

    @cached_property
    def definition(self) -> Tool:
        """What the model is told, in every request. Calls are still checked against `arguments`."""
        schema = self.arguments.model_json_schema()
        del schema["title"]
        for argument in schema["properties"].values():
            for key in ("title", "minimum", "exclusiveMaximum"):
                argument.pop(key, None)
            if not argument.get("default"):
                argument.pop("default", None)
        return Tool(self.name, self.description, json.dumps(schema), self.is_deferred)


@dataclass(frozen=True)
class GuardResult:
    """Texts for the agent: why it is blocked, and a reminder. Both are empty if all is well."""

    deny: str = ""
    remind: str = ""


class Guard(Protocol):
    """Checks what the agent does during one run."""

    async def before_call(self, tool_call: PendingToolCall) -> GuardResult: ...

    async def at_end(self) -> GuardResult:
        """Check the turn as it ends. A denial makes the agent continue."""


@dataclass(frozen=True)
class Feature:
    """Everything that one feature adds to the router. All of it is optional."""

    commands: Sequence[Command] = ()
    buttons: Mapping[str, Button] = field(default_factory=dict)  # by their actions' verbs
    tools: Sequence[AgentTool[Any]] = ()
    periodic: Sequence[Periodic] = ()
    prepare: Callable[[AppContext], Awaitable[None]] | None = None  # before any work begins
    # After a backup is restored: cancels its unfinished work, and returns each item's place.
    after_restore: Callable[[AppContext, Transaction], Awaitable[Sequence[int]]] | None = None
    # Loops that run until shutdown. One that fails is restarted.
    workers: Sequence[Callable[[AppContext], Awaitable[None]]] = ()
    # Returns sections of the system prompt, before each run. An open session is told what differs.
    instructions: Callable[[AppContext, Lane], Awaitable[Sequence[PromptSection]]] | None = None
    # Returns background for a new session. It is sent once, after the first request.
    at_session_start: Callable[[AppContext, Transaction, Lane, Task], Awaitable[str]] | None = None
    # The ports on the project's machine that the lane's sandboxed commands may reach unasked, at
    # localhost. It is asked again during a turn, so a port that is added then works at once.
    local_ports: Callable[[AppContext, Transaction, Lane], Awaitable[Sequence[int]]] | None = None
    background_work: BackgroundWork | None = None
    status: StatusSection | None = None
    waiting: WaitingSource | None = None
    keeps_open: OpenCheck | None = None
    at_binding: BindingOffer | None = None
    at_abandoning: AbandonWarning | None = None
    override_ended: OverrideListener | None = None
    # Called before each run, with the lane's worktree open and locked.
    before_run: Callable[[AppContext, Lane], Awaitable[None]] | None = None
    # Asked when a run's worktree could not be prepared. A notice is posted in place of the error.
    explain_workspace: Callable[[AppContext, Lane], Awaitable[Notice | None]] | None = None
    # Called after each tool call of a run, and once more when the run is over. It must not raise.
    after_call: Callable[[AppContext, Lane], Awaitable[None]] | None = None
    # Makes a new guard for each run.
    guard: Callable[[AppContext, Lane, Task], Awaitable[Guard]] | None = None
