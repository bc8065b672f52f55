"""Puts together the features that the config leaves switched on."""

from __future__ import annotations

from router.builtin import builtin
from router.delivery.feature import DELIVERY
from router.delivery.merge import MergeSubject
from router.features import Feature
from router.gates import keeper
from router.rules import feature as rules
from router.rules.library import Library
from router.settings import Settings


def features(settings: Settings) -> list[Feature]:
    on = settings.features
    optional = [DELIVERY] * on.delivery + [rules.feature(Library(settings.state_dir))] * on.rules
    # The gates are always there, to see through a change that was begun.
    return [builtin(settings), keeper.feature({"merge": MergeSubject}), *optional]
