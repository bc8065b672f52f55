"""What every part of the router works with."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import anyio

from relay.host import Host, Link
from relay.masking import LearningMask
from router.model.clock import Clock
from router.model.settings import Settings
from router.model.surface import Surface
from router.store.database import Store

if TYPE_CHECKING:
    from router.runtime.command import Command
    from router.runtime.feature import BackgroundWork, Feature


@dataclass(eq=False)
class SideRun:
    """A run that is no task's, from when it is wanted until it has ended."""

    lane: int
    providers: tuple[str, ...]
    running_on: str = ""


@dataclass
class AppContext:
    settings: Settings  # as in force: an approved proposal may change them
    store: Store
    host: Host  # this machine
    surface: Surface
    clock: Clock
    features: list[Feature] = field(default_factory=list)
    links: dict[str, Link] = field(default_factory=dict)  # other machines, by name
    mask: LearningMask = field(default_factory=LearningMask)  # shared with the surface and the log
    # By lane: held by whatever needs its worktree to stay as it is.
    worktrees: defaultdict[int, anyio.Lock] = field(default_factory=lambda: defaultdict(anyio.Lock))
    # By host and provider: held while it is probed there, and when a probe there last passed.
    probing: defaultdict[tuple[str, str], anyio.Lock] = field(
        default_factory=lambda: defaultdict(anyio.Lock)
    )
    probed: dict[tuple[str, str], float] = field(default_factory=dict)
    side_runs: list[SideRun] = field(default_factory=list)
    configured: Settings = field(init=False)  # as the user wrote them

    def __post_init__(self) -> None:
        self.configured = self.settings

    def link_of(self, project: str) -> Link | None:
        return self.links.get(self.settings.project(project).host)

    def host_of(self, project: str, *, wait: bool = True) -> Host:
        """Whatever serves several projects in turn must not `wait` for one that is away."""
        link = self.link_of(project)
        return link.host(wait=wait) if link else self.host

    @property
    def background_work(self) -> list[BackgroundWork]:
        return [feature.background_work for feature in self.features if feature.background_work]

    @property
    def commands(self) -> list[Command]:
        return [command for feature in self.features for command in feature.commands]
