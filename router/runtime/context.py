"""The settings, store, hosts and other services that every part of the router uses."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from relay.forges.base import Forges, NoForges
from relay.host import Host, Link
from relay.masking import LearningMask
from router.model.agenda import WaitingItem
from router.model.clock import Clock
from router.model.notices import Notice
from router.model.settings import Settings
from router.model.surface import Surface
from router.runtime.setups import SetupRegistry
from router.runtime.state import ExpectedRequests, ProbeTracker, SideRunRegistry, WorktreeLocks
from router.store.database import Store, Transaction

# Called with a proposal's id when the override that it made is dropped or superseded.
OverrideListener = Callable[[Transaction, int], Awaitable[None]]
# Returns what `status` adds about a lane, if anything.
StatusSection = Callable[[Transaction, int], Awaitable[Notice | None]]
# Returns what waits for the user in a feature, over all projects.
WaitingSource = Callable[[Transaction], Awaitable[Sequence[WaitingItem]]]
# Returns whether a lane waits for something outside, and so must not be archived as idle.
OpenCheck = Callable[[Transaction, int], Awaitable[bool]]
# Returns what to offer when a project is bound, given its name and its path.
BindingOffer = Callable[["AppContext", str, str], Awaitable[Notice | None]]
# Returns what to tell the user of something that stays open when a lane is abandoned.
AbandonWarning = Callable[[Transaction, int], Awaitable[Notice | None]]


class BackgroundWork(Protocol):
    """A feature's own work in a lane, which `status` shows and `stop` ends."""

    async def doing(self, tx: Transaction, lane: int) -> str:
        """The catalogue key for what is under way in this lane, or an empty string."""

    async def stop(self, tx: Transaction, lane: int) -> int:
        """Stop the work in this lane, and return how many items were stopped."""


@dataclass
class AppContext:
    """Passed to every command, tool and worker. It does not list the features: `Router` does."""

    settings: Settings  # as in force, with overrides; read them at each use
    store: Store
    host: Host  # this machine
    surface: Surface
    clock: Clock
    links: dict[str, Link] = field(default_factory=dict)  # other machines, by name
    mask: LearningMask = field(default_factory=LearningMask)  # shared with the surface and the log
    forges: Forges = field(default_factory=NoForges)
    worktrees: WorktreeLocks = field(default_factory=WorktreeLocks)
    expected: ExpectedRequests = field(default_factory=ExpectedRequests)
    setups: SetupRegistry = field(default_factory=SetupRegistry)
    probes: ProbeTracker = field(default_factory=ProbeTracker)
    side_runs: SideRunRegistry = field(default_factory=SideRunRegistry)
    background_work: Sequence[BackgroundWork] = ()  # set by `Router`, from its features
    override_listeners: Sequence[OverrideListener] = ()  # likewise
    waiting_sources: Sequence[WaitingSource] = ()  # likewise
    status_sections: Sequence[StatusSection] = ()  # likewise
    open_checks: Sequence[OpenCheck] = ()  # likewise
    binding_offers: Sequence[BindingOffer] = ()  # likewise
    abandon_warnings: Sequence[AbandonWarning] = ()  # likewise
    configured: Settings = field(init=False)  # as in the config file

    def __post_init__(self) -> None:
        self.configured = self.settings

    def link_of(self, project: str) -> Link | None:
        """The link to the project's machine, or None if the project is on this one."""
        return self.links.get(self.settings.project(project).host)

    def host_of(self, project: str, *, wait: bool = True) -> Host:
        """The host that has the project's files.

        With `wait`, calls to an offline machine block until it is back. Without, they raise
        `HostAwayError`, which a loop over several projects needs.
        """
        link = self.link_of(project)
        return link.host(wait=wait) if link else self.host
