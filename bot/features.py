"""Puts together the features that the config leaves switched on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from router.builtin import builtin
from router.delivery.feature import DELIVERY
from router.delivery.merge import MergeSubject
from router.features import Feature
from router.gates import keeper
from router.memory import feature as memory
from router.memory.books import Books
from router.memory.governor import MemoryEdit
from router.proposals.desk import PROPOSALS
from router.proposals.trial import Means, Remedy, Trial
from router.rules import feature as rules
from router.rules.library import Library
from router.settings import Settings


def features(settings: Settings, mask: Callable[[str], str] = str) -> list[Feature]:
    on, state = settings.features, settings.state_dir
    library, books = Library(state), Books(state / "memories")
    optional: list[Feature] = []
    remedies: dict[str, Remedy] = {}
    if on.delivery:
        optional.append(DELIVERY)
    if on.rules:
        optional.append(rules.feature(library))
    if on.memory:
        optional.append(memory.feature(settings, books, mask))
        remedies["memory"] = MemoryEdit(books)
    # The gates are always there, to see through a change that was begun.
    gates = keeper.feature({"merge": MergeSubject, "proposal": partial(Trial, Means(remedies))})
    return [builtin(settings), gates, *optional, *[PROPOSALS] * bool(remedies)]
