"""How memory attaches to the router."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from router.calls import Command
from router.features import AgentTool, Feature
from router.memory import asking, forgetting, governor, history
from router.memory.books import Books
from router.memory.embedded import Embedded
from router.memory.keeping import Keeper, Memo
from router.memory.reflecting import Reflector
from router.scheduler import Job, cron
from router.settings import MemorySettings, Settings

if TYPE_CHECKING:
    from router.memory.hindsight import Hindsight

INDEX_EVERY = 300  # seconds; a search first indexes whatever is newer


class SetupError(Exception):
    """The config asks for what this machine lacks. The text says how to mend it."""


def feature(settings: Settings, books: Books, mask: Callable[[str], str]) -> Feature:
    server = _hindsight(settings.memory, mask) if settings.memory.hindsight_url else None
    keeper, reflector = Keeper(books, mask), Reflector(server or Embedded())
    handlers = {
        "memory": keeper.on_command,
        "search": history.on_command,
        "reflect": asking.reflect,
        "directives": asking.directives,
        "mental": asking.mental,
    }
    return Feature(
        commands=[
            Command(name, (f"!{name}",), handle, "text", "project")
            for name, handle in handlers.items()
        ],
        buttons={"memorise": keeper.on_press},
        tools=[
            AgentTool(
                "save_memory",
                "Remember something for every later session of every project. Room is scarce.",
                Memo,
                keeper.save,
            ),
            AgentTool(
                "search_history",
                "Search this project's earlier requests, answers, results, reviews and rollbacks.",
                history.Search,
                history.on_call,
            ),
        ],
        jobs=[
            Job(
                "memory.governor",
                partial(cron, settings, governor.WHEN),
                partial(governor.govern, books),
            ),
            Job("memory.index", lambda last: last + INDEX_EVERY, history.index),
        ],
        workers=[
            reflector.serve,
            forgetting.serve,
            forgetting.compact_index,
            *([server.mirror.serve] if server else []),
        ],
        instructions=keeper.instructions,
        errands=reflector,
    )


def _hindsight(settings: MemorySettings, mask: Callable[[str], str]) -> Hindsight:
    key = os.environ.get(variable := settings.hindsight_key_env, "").strip()
    if variable and not key:
        raise SetupError(f"memory.hindsight_key_env names {variable}, which is not set. Set it.")
    try:
        from router.memory.hindsight import Hindsight
    except ModuleNotFoundError:
        raise SetupError(
            "memory.hindsight_url needs Hindsight's client. In the router's checkout, run: "
            f"{sys.executable} -m pip install -e '.[hindsight]'"
        ) from None
    return Hindsight(settings.hindsight_url, key, mask)
