"""Builds the list of features that the config enables, and connects them to each other."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from bot.errors import UserError
from bot.feature_adapters import Rulebook, make_room
from bot.render.catalogue import Catalogue
from router.api import Feature, Settings, builtin
from router.features.delivery.feature import DELIVERY
from router.features.delivery.landing.handler import MergeHandler
from router.features.delivery.pulls.feature import PULLS
from router.features.delivery.upstream import feature as upstream
from router.features.delivery.upstream.handler import UpstreamHandler
from router.features.gates import pipeline
from router.features.git_guard.feature import GIT_GUARD
from router.features.jobs import feature as jobs
from router.features.memory import commands as memory_commands
from router.features.memory import feature as memory
from router.features.memory.files import MemoryFiles
from router.features.memory.governor.edit import MemoryEdit
from router.features.observe import feature as observe
from router.features.observe import reports, trial
from router.features.observe.actions import NewIteration, NewRule
from router.features.observe.advice import Adviser
from router.features.observe.setting_change import SettingChange
from router.features.proposals import api as proposals
from router.features.proposals import commands as proposal_commands
from router.features.proposals.handler import ActionRegistry, ProposalAction, ProposalHandler
from router.features.push.feature import PUSH
from router.features.rules import feature as rules
from router.features.rules.library import Library
from router.features.schedules import feature as schedules
from router.features.spec.feature import SPEC
from router.features.undo.feature import UNDO


def features(settings: Settings, mask: Callable[[str], str] = str) -> list[Feature]:
    enabled, state = settings.features, settings.state_dir
    library, memory_files = Library(state), MemoryFiles(state / "memories")
    optional: list[Feature] = []
    actions: dict[str, ProposalAction] = {}
    if enabled.delivery:
        optional += [DELIVERY, PULLS, PUSH, upstream.feature()]
    if enabled.rules:
        optional.append(rules.feature(library))
    if enabled.memory:
        try:
            optional.append(memory.feature(settings, memory_files, mask))
        except memory.SetupError as error:
            raise UserError(str(error)) from None
        actions["memory"] = MemoryEdit(memory_files)
    if enabled.observe:
        adviser = Adviser(
            lambda current, text: Catalogue(current)(text.key, **text.fields),
            partial(make_room, memory_files),
        )
        optional.append(observe.feature(adviser))
        reflect = {"!reflect": memory_commands.prepare_scheduled} if enabled.memory else {}
        # Schedules have no switch of their own in the config.
        optional.append(schedules.feature(reflect | {"!report": reports.prepare_scheduled}))
        actions |= {
            "setting": SettingChange(),
            "rule": NewRule(Rulebook(library)),
            "request": NewIteration(),
        }
    registry = ActionRegistry(actions, trial.judge if enabled.observe else None)
    if actions:
        optional.append(proposal_commands.feature(registry))
    # The gates are always on, so that a change that has begun is finished under any config.
    proposal_handler = partial(ProposalHandler, registry)
    gates = pipeline.feature(
        {"merge": MergeHandler, "upstream": UpstreamHandler, "proposal": proposal_handler}
    )
    # An override outlasts the observer's switch, so its proposal must always be able to end.
    lapsing = Feature(override_ended=proposals.drop)
    # The git guard is last, so that it makes no merge that a rule forbids.
    return [builtin(), gates, lapsing, jobs.feature(), UNDO, SPEC, *optional, GIT_GUARD]
