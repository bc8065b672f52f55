"""Puts together the features that the config leaves switched on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from bot.bridges import Rulebook, memory_entries
from bot.errors import UserError
from bot.wording.catalogue import Catalogue
from router.builtin import builtin
from router.delivery.feature import DELIVERY
from router.delivery.merge import MergeSubject
from router.features import Feature
from router.gates import keeper
from router.memory import feature as memory
from router.memory.books import Books
from router.memory.governor import MemoryEdit
from router.observe import feature as observe
from router.observe.advice import Adviser
from router.observe.overrides import SettingChange
from router.observe.remedies import NewIteration, NewRule, gauge
from router.observe.schedules import SCHEDULES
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
        try:
            optional.append(memory.feature(settings, books, mask))
        except memory.SetupError as error:
            raise UserError(str(error)) from None
        remedies["memory"] = MemoryEdit(books)
    if on.observe:
        say = Catalogue(settings)
        adviser = Adviser(lambda said: say(said.key, **said.fields), partial(memory_entries, books))
        optional += [observe.feature(settings, adviser), SCHEDULES]
        remedies |= {
            "setting": SettingChange(),
            "rule": NewRule(Rulebook(library)),
            "request": NewIteration(),
        }
    # The gates are always there, to see through a change that was begun.
    trial = partial(Trial, Means(remedies, gauge if on.observe else None))
    gates = keeper.feature({"merge": MergeSubject, "proposal": trial})
    return [builtin(settings), gates, *optional, *[PROPOSALS] * bool(remedies)]
