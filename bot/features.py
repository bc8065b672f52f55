"""Puts together the features that the config leaves switched on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from bot.errors import UserError
from bot.feature_adapters import Rulebook, memory_entries
from bot.render.catalogue import Catalogue
from router.api import Feature, Settings, builtin
from router.features.delivery.feature import DELIVERY
from router.features.delivery.landing.handler import MergeHandler
from router.features.gates import pipeline
from router.features.memory import feature as memory
from router.features.memory.files import MemoryFiles
from router.features.memory.governor import MemoryEdit
from router.features.observe import feature as observe
from router.features.observe.actions import NewIteration, NewRule, measure_target
from router.features.observe.advice import Adviser
from router.features.observe.overrides import SettingChange
from router.features.proposals.commands import PROPOSALS
from router.features.proposals.handler import ActionRegistry, ProposalAction, ProposalHandler
from router.features.rules import feature as rules
from router.features.rules.library import Library
from router.features.schedules.feature import SCHEDULES


def features(settings: Settings, mask: Callable[[str], str] = str) -> list[Feature]:
    on, state = settings.features, settings.state_dir
    library, books = Library(state), MemoryFiles(state / "memories")
    optional: list[Feature] = []
    remedies: dict[str, ProposalAction] = {}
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
        translate = Catalogue(settings)
        adviser = Adviser(
            lambda said: translate(said.key, **said.fields), partial(memory_entries, books)
        )
        optional += [observe.feature(settings, adviser), SCHEDULES]
        remedies |= {
            "setting": SettingChange(),
            "rule": NewRule(Rulebook(library)),
            "request": NewIteration(),
        }
    # The gates are always there, to see through a change that was begun.
    trial = partial(
        ProposalHandler, ActionRegistry(remedies, measure_target if on.observe else None)
    )
    gates = pipeline.feature({"merge": MergeHandler, "proposal": trial})
    return [builtin(settings), gates, *optional, *[PROPOSALS] * bool(remedies)]
