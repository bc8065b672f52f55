"""The `ChangeHandler` that takes an approved proposal through the gates."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from relay.host import HostError
from router.api import AppContext, Transaction, stored
from router.features.gates.changes import Change, Check, Finding, NotYet, Stage, finding_for
from router.features.proposals.api import lapse
from router.features.proposals.notices import ProposalEnded, ProposalNote
from router.features.proposals.proposal import Proposal, ProposalState
from router.features.proposals.store import Proposals


class ProposalAction(Protocol):
    """Carries out one kind of proposal. `apply` and `undo` may be cut off and called again."""

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        """Return all that `undo` needs to restore the present state."""

    async def applies(self, app: AppContext, tx: Transaction, proposal: Proposal) -> bool:
        """Whether the proposal still fits the present state. If not, it lapses."""

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check: ...

    async def apply(self, app: AppContext, proposal: Proposal) -> bool:
        """Make the change. False if it no longer applies."""

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None: ...


# Judges an applied proposal. Its `since` is when it was applied.
Trial = Callable[[AppContext, Proposal], Awaitable[Check | NotYet]]


@dataclass(frozen=True)
class ActionRegistry:
    """The enabled features' actions, by `Proposal.remedy`, and the trial that judges them."""

    actions: Mapping[str, ProposalAction] = field(default_factory=dict)
    trial: Trial | None = None

    def action_for(self, proposal: Proposal) -> ProposalAction:
        if proposal.remedy not in self.actions:
            raise HostError("The feature that it belongs to is switched off.")
        return self.actions[proposal.remedy]


class ProposalHandler:
    window = 0  # `sample` itself waits for the trial's end

    def __init__(self, registry: ActionRegistry, app: AppContext, change: Change) -> None:
        self._registry, self._app, self._change = registry, app, change
        self._proposal: Proposal = stored.load(Proposal, change.data)

    @property
    def _action(self) -> ProposalAction:
        return self._registry.action_for(self._proposal)

    async def snapshot(self) -> str:
        return await self._action.snapshot(self._app, self._proposal)

    async def load(self) -> tuple[str, Check]:
        async with self._app.store.transaction() as tx:
            if await self._action.applies(self._app, tx, self._proposal):
                return "", Check("passed")
            await lapse(tx, self._proposal.id)  # which stops this change
            await tx.outbox.add(self._change.place, ProposalNote("lapsed"))
        return "", Check("unconfirmed", Finding("outdated"))

    async def smoke(self) -> Check:
        return await self._action.smoke(self._app, self._proposal)

    async def clean_up(self) -> None:
        """A proposal's checks leave nothing behind."""

    async def apply(self) -> bool:
        return await self._action.apply(self._app, self._proposal)

    async def deploy(self) -> Check:
        return Check("unverified")

    async def sample(self) -> Check | NotYet:
        if self._change.stage is not Stage.OBSERVING or not self._registry.trial:
            return Check("unverified")
        async with self._app.store.transaction() as tx:
            current = await Proposals(tx).get(self._proposal.id)
        try:
            return await self._registry.trial(self._app, current)
        except Exception as error:  # noqa: BLE001
            return Check("unverified", finding_for(error))  # which is no evidence of harm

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
            case Stage.OBSERVING:
                await Proposals(tx).update(await Proposals(tx).get(self._proposal.id), since=tx.now)
                return
            case Stage.DONE:
                result = change.checks[-1]
                remarks = (result.finding,) if result.finding else ()
                is_unproven = remarks and result.state == "unverified"
                state = "applied"
                notice = ProposalEnded("unproven" if is_unproven else "applied", name, remarks)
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
