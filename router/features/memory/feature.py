"""Registers the memory feature's commands, tools, periodic work and workers."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from router.api import (
    AgentTool,
    AppContext,
    Command,
    Feature,
    MemorySettings,
    MessageContext,
    Periodic,
    Settings,
    cron,
)
from router.features.memory import commands, erasure, history
from router.features.memory.backend import Backend
from router.features.memory.embedded import Embedded
from router.features.memory.files import MemoryFiles
from router.features.memory.governor import weekly
from router.features.memory.reflector import Reflector
from router.features.memory.service import MemoryService, SaveMemoryArguments
from router.features.memory.store import MentalModel
from router.features.memory.summaries import topics

INDEX_EVERY = 300  # seconds; a search first indexes whatever is newer


class SetupError(Exception):
    """The config needs something that this machine lacks. The message says how to fix it."""


@dataclass(frozen=True)
class _Reflecting:
    """A backend, with the commands that it takes over and the workers that it needs."""

    backend: Backend
    handlers: dict[str, Callable[[MessageContext], Awaitable[None]]] = field(default_factory=dict)
    workers: tuple[Callable[[AppContext], Awaitable[None]], ...] = ()
    bank_models: Sequence[MentalModel] = ()  # which a worker keeps current


def feature(settings: Settings, memory_files: MemoryFiles, mask: Callable[[str], str]) -> Feature:
    reflecting = _reflecting(settings.memory, mask)
    service, reflector = MemoryService(memory_files, mask), Reflector(reflecting.backend)
    handlers = {
        "memory": service.on_command,
        "search": history.on_command,
        "reflect": commands.reflect,
        "directives": commands.directives,
        "mental": commands.mental,
        **reflecting.handlers,
    }
    return Feature(
        commands=[
            Command(name, (f"!{name}",), handle, "text", "project")
            for name, handle in handlers.items()
        ],
        buttons={"memorise": service.on_press},
        tools=[
            AgentTool(
                "save_memory",
                "Remember something for every later session of every project. Space is limited.",
                SaveMemoryArguments,
                service.save,
            ),
            AgentTool(
                "search_history",
                "Search this project's earlier requests, answers, results, reviews and failures.",
                topics.SearchArguments,
                partial(topics.on_call, reflecting.bank_models),
                is_deferred=True,
            ),
        ],
        periodic=[
            Periodic(
                "memory.governor",
                lambda current, last: cron(current, weekly.SCHEDULE, last),
                partial(weekly.govern, memory_files),
            ),
            Periodic("memory.index", lambda _, last: last + INDEX_EVERY, history.index),
        ],
        workers=[reflector.serve, erasure.serve, erasure.compact_index, *reflecting.workers],
        instructions=service.instructions,
        at_session_start=partial(topics.for_new_session, reflecting.bank_models),
        background_work=reflector,
    )


def hindsight_key(settings: MemorySettings) -> str:
    key = os.environ.get(variable := settings.hindsight_key_env, "").strip()
    if variable and not key:
        raise SetupError(f"memory.hindsight_key_env names {variable}, which is not set. Set it.")
    return key


def _reflecting(settings: MemorySettings, mask: Callable[[str], str]) -> _Reflecting:
    if not settings.hindsight_url:
        return _Reflecting(Embedded())
    # Imported late: they need aiohttp, which the terminal chat does not.
    from router.features.memory.hindsight import backend, bank_commands, client, mirror, user_bank

    server = client.HindsightServer(settings.hindsight_url, hindsight_key(settings))
    copies = mirror.Mirror(server, mask, erases_only=bool(settings.hindsight_bank))
    if not (name := settings.hindsight_bank):
        return _Reflecting(backend.Hindsight(copies, mask), workers=(copies.serve,))
    command = partial(bank_commands.BankCommand, bank=client.BankWriter(server, name))
    bank = user_bank.UserBank(client.BankReader(server, name), mask)
    return _Reflecting(
        bank,
        {
            "directives": command(commands.directives, bank_commands.directives),
            "mental": command(commands.mental, bank_commands.mental),
        },
        (copies.serve, bank.serve),
        bank.models,
    )
