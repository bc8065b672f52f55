"""How memory attaches to the router."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from router.calls import Command
from router.features import AgentTool, Feature
from router.memory import asking, governor, history
from router.memory.books import Books
from router.memory.embedded import Embedded
from router.memory.keeping import Keeper, Memo
from router.memory.reflecting import Reflector
from router.scheduler import Job, cron
from router.settings import Settings

INDEX_EVERY = 300  # seconds; a search first indexes whatever is newer


def feature(settings: Settings, books: Books, mask: Callable[[str], str]) -> Feature:
    keeper, reflector = Keeper(books, mask), Reflector(Embedded())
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
        workers=[reflector.serve],
        instructions=keeper.instructions,
        errands=reflector,
    )
