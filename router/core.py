"""What every part of the router works with."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import anyio

from relay.host import Host
from router.clock import Clock
from router.settings import Settings
from router.store.database import Store
from router.surface import Surface

if TYPE_CHECKING:
    from router.calls import Command
    from router.features import Feature


@dataclass(frozen=True)
class Core:
    settings: Settings
    store: Store
    host: Host
    surface: Surface
    clock: Clock
    features: list[Feature] = field(default_factory=list)
    # By lane: held by whatever needs its worktree to stay as it is.
    worktrees: defaultdict[int, anyio.Lock] = field(default_factory=lambda: defaultdict(anyio.Lock))

    @property
    def commands(self) -> list[Command]:
        return [command for feature in self.features for command in feature.commands]
