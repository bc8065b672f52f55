"""The `ChangeHandler` that takes an approved proposal through the gates."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from relay.host import HostError
from router.api import AppContext, Transaction, stored
from router.features.gates.changes import Change, Check, Finding, Stage
from router.features.proposals.notices import ProposalEnded
from router.features.proposals.proposal import Proposal, ProposalState
from router.features.proposals.store import Proposals

MAX_WORSENING = 1.2  # a sample fails if its metric is over this many times the baseline


class ProposalAction(Protocol):
    """Carries out one kind of proposal. `apply` and `undo` may be cut off and called again."""

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        """Return all that `undo` needs to restore the present state."""

    async def load(self, app: AppContext, proposal: Proposal) -> Check:
        """Check that the proposal still fits the present state."""

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check: ...

    async def apply(self, app: AppContext, proposal: Proposal) -> None: ...

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None: ...


# Less is better. None means that there is no data.
Metric = Callable[[AppContext, Proposal], Awaitable[float | None]]


@dataclass(frozen=True)
class ActionRegistry:
    """The enabled features' actions, by `Proposal.remedy`, and the metric that judges them."""

    actions: Mapping[str, ProposalAction] = field(default_factory=dict)
    metric: Metric | None = None


class ProposalHandler:
    def __init__(self, registry: ActionRegistry, app: AppContext, change: Change) -> None:
        self._registry, self._app, self._change = registry, app, change
        self._proposal: Proposal = stored.load(Proposal, change.data)
        self.window = app.settings.observe.trial_for

    @property
    def _action(self) -> ProposalAction:
        if self._proposal.remedy not in self._registry.actions:
            raise HostError("The feature that it belongs to is switched off.")
        return self._registry.actions[self._proposal.remedy]

    async def snapshot(self) -> str:
        return await self._action.snapshot(self._app, self._proposal)

    async def load(self) -> tuple[str, Check]:
        return "", await self._action.load(self._app, self._proposal)

    async def smoke(self) -> Check:
        return await self._action.smoke(self._app, self._proposal)

    async def clean_up(self) -> None:
        """A proposal's checks leave nothing behind."""

    async def apply(self) -> bool:
        await self._action.apply(self._app, self._proposal)
        return True

    async def deploy(self) -> Check:
        return Check("unverified")

    async def sample(self) -> Check:
        """Compare the metric with its baseline, which is the sample taken before applying."""
        metric = self._registry.metric
        value = await metric(self._app, self._proposal) if metric else None
        async with self._app.store.transaction() as tx:
            current = await Proposals(tx).get(self._proposal.id)
            if self._change.stage is Stage.TRYING:
                current = await Proposals(tx).update(current, baseline=value)
        if current.baseline is None:
            return Check("unverified")
        if value is not None and value > current.baseline * MAX_WORSENING:
            return Check("failed", Finding("worse", f"{current.baseline:g} → {value:g}"))
        return Check("passed")

    async def undo(self) -> Finding | None:
        await self._action.undo(self._app, self._proposal, self._change.rollback)
        return None

    async def report(self, tx: Transaction) -> None:
        change, name = self._change, self._proposal.name
        last_sample = change.samples[-1].finding if change.samples else None
        error = change.checks[-1].finding if change.stage is Stage.FAILED else change.undo_error
        findings = tuple(finding for finding in (last_sample, error) if finding)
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
