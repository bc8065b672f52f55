"""Registers the memory feature's commands, tools, periodic work and workers."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from router.api import AgentTool, Command, Feature, MemorySettings, Periodic, Settings, cron
from router.features.memory import commands, erasure, governor, history
from router.features.memory.embedded import Embedded
from router.features.memory.files import MemoryFiles
from router.features.memory.reflector import Reflector
from router.features.memory.service import MemoryService, SaveMemoryArguments
from router.features.memory.summaries import topics

if TYPE_CHECKING:
    from router.features.memory.hindsight.backend import Hindsight

INDEX_EVERY = 300  # seconds; a search first indexes whatever is newer


class SetupError(Exception):
    """The config needs something that this machine lacks. The message says how to fix it."""


def feature(settings: Settings, memory_files: MemoryFiles, mask: Callable[[str], str]) -> Feature:
    server = _hindsight(settings.memory, mask) if settings.memory.hindsight_url else None
    service, reflector = MemoryService(memory_files, mask), Reflector(server or Embedded())
    handlers = {
        "memory": service.on_command,
        "search": history.on_command,
        "reflect": commands.reflect,
        "directives": commands.directives,
        "mental": commands.mental,
    }
    workers = [reflector.serve, erasure.serve, erasure.compact_index]
    if server:
        workers.append(server.mirror.serve)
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
                topics.on_call,
            ),
        ],
        periodic=[
            Periodic(
                "memory.governor",
                lambda current, last: cron(current, governor.SCHEDULE, last),
                partial(governor.govern, memory_files),
            ),
            Periodic("memory.index", lambda _, last: last + INDEX_EVERY, history.index),
        ],
        workers=workers,
        instructions=service.instructions,
        at_session_start=topics.for_new_session,
        background_work=reflector,
    )


def _hindsight(settings: MemorySettings, mask: Callable[[str], str]) -> Hindsight:
    key = os.environ.get(variable := settings.hindsight_key_env, "").strip()
    if variable and not key:
        raise SetupError(f"memory.hindsight_key_env names {variable}, which is not set. Set it.")
    try:
        from router.features.memory.hindsight.backend import Hindsight
    except ModuleNotFoundError:
        raise SetupError(
            "memory.hindsight_url needs Hindsight's client. In the router's checkout, run: "
            f"{sys.executable} -m pip install -e '.[hindsight]'"
        ) from None
    return Hindsight(settings.hindsight_url, key, mask)
