"""Registers the workflow's command, buttons and worker with the router."""

from __future__ import annotations

from router.api import Feature, TaskState, Transaction, WaitingItem, recent_iterations
from router.features.spec import cards, commands, worker
from router.features.spec.store import WAITING_FOR_USER, SpecRuns


class _BetweenSteps:
    """The time when a run has no task and waits for nobody. `stop` halts it there."""

    async def doing(self, tx: Transaction, lane: int) -> str:
        run = await SpecRuns(tx).open_in(lane)
        return "spec_running" if run and run.state not in (*WAITING_FOR_USER, "working") else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        run = await SpecRuns(tx).open_in(lane)
        if not run or run.state in WAITING_FOR_USER:
            return 0
        if run.state == "working" and (await tx.tasks.get(run.task)).state is not TaskState.DONE:
            return 0  # the worker reports how the task ended
        await cards.halt(tx, run, "interrupted", resumes=run.state)
        return 1


async def _waiting(tx: Transaction) -> list[WaitingItem]:
    runs = [run for run in await SpecRuns(tx).all_open() if run.state in WAITING_FOR_USER]
    recent = await recent_iterations(tx) if runs else []
    return [
        WaitingItem(
            run.step if run.state == "at_gate" else f"spec_{run.state}",
            run.lane,
            run.since,
            run.folder,
        )
        for run in runs
        if run.lane in recent
    ]


SPEC = Feature(
    commands=[commands.COMMAND],
    buttons=commands.BUTTONS,
    workers=[worker.serve],
    background_work=_BetweenSteps(),
    waiting=_waiting,
)
