"""An approved proposal, as a change for the gates."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from relay.host import HostError
from router.api import AppContext, Transaction, stored
from router.features.gates.changes import Change, Check, Finding, Stage
from router.features.proposals.store import (
    Proposal,
    ProposalEnded,
    Proposals,
    ProposalState,
)

WORSE = 1.2  # times the baseline


class ProposalAction(Protocol):
    """A kind of change. `apply` and `undo` may be cut off and repeated."""

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        """All that `undo` needs."""

    async def load(self, app: AppContext, proposal: Proposal) -> Check:
        """Whether it still fits."""

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check: ...

    async def apply(self, app: AppContext, proposal: Proposal) -> None: ...

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None: ...


Metric = Callable[
    [AppContext, Proposal], Awaitable[float | None]
]  # less is better; None is no data


@dataclass(frozen=True)
class ActionRegistry:
    """What the features that are switched on can change, and measure."""

    remedies: Mapping[str, ProposalAction] = field(default_factory=dict)
    gauge: Metric | None = None


class ProposalHandler:
    def __init__(self, means: ActionRegistry, app: AppContext, change: Change) -> None:
        self._means, self._app, self._change = means, app, change
        self._proposal: Proposal = stored.load(Proposal, change.data)
        self.window = app.settings.observe.trial_for

    @property
    def _remedy(self) -> ProposalAction:
        if self._proposal.remedy not in self._means.remedies:
            raise HostError("The feature that it belongs to is switched off.")
        return self._means.remedies[self._proposal.remedy]

    async def snapshot(self) -> str:
        return await self._remedy.snapshot(self._app, self._proposal)

    async def load(self) -> tuple[str, Check]:
        return "", await self._remedy.load(self._app, self._proposal)

    async def smoke(self) -> Check:
        return await self._remedy.smoke(self._app, self._proposal)

    async def tidy(self) -> None:
        """Its trial leaves nothing."""

    async def apply(self) -> bool:
        await self._remedy.apply(self._app, self._proposal)
        return True

    async def deploy(self) -> Check:
        return Check("unverified")

    async def sample(self) -> Check:
        gauge = self._means.gauge
        value = await gauge(self._app, self._proposal) if gauge else None
        async with self._app.store.transaction() as tx:
            current = await Proposals(tx).get(self._proposal.id)
            if self._change.stage is Stage.TRYING:
                current = await Proposals(tx).update(current, baseline=value)
        if current.baseline is None:
            return Check("unverified")
        if value is not None and value > current.baseline * WORSE:
            return Check("failed", Finding("worse", f"{current.baseline:g} → {value:g}"))
        return Check("passed")

    async def undo(self) -> Finding | None:
        await self._remedy.undo(self._app, self._proposal, self._change.rollback)
        return None

    async def report(self, tx: Transaction) -> None:
        change, name = self._change, self._proposal.name
        found = [change.checks[-1].finding] if change.stage is Stage.FAILED else [change.setback]
        findings = tuple(filter(None, [*(s.finding for s in change.samples[-1:]), *found]))
        state: ProposalState
        match change.stage:
            case Stage.DONE:
                state, notice = "applied", ProposalEnded("applied", name, ())
            case Stage.FAILED:
                state, notice = "failed", ProposalEnded("failed", name, findings)
            case Stage.UNDONE:
                state, notice = "undone", ProposalEnded("undone", name, findings)
            case Stage.STUCK:
                state, notice = "applied", ProposalEnded("stuck", name, findings)
            case _:
                return
        await Proposals(tx).set_state(await Proposals(tx).get(self._proposal.id), state)
        await tx.outbox.add(change.place, notice, change.user)
