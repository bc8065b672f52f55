"""Takes each run from one stored state to the next, whenever its iteration has no task."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from relay.host import Host, HostError, TooLargeError
from relay.runs import Prompt, digest
from router.api import (
    DELETED,
    AppContext,
    KeyedWorkerPool,
    Lane,
    Notice,
    Origin,
    TaskState,
    Transaction,
    compose_request,
    enqueue,
    learn_secrets,
)
from router.features.spec import cards, commands, steps
from router.features.spec.notices import (
    HaltCause,
    SpecDocument,
    SpecGate,
    SpecNote,
    SpecOffered,
    SpecStep,
)
from router.features.spec.store import WAITING_FOR_USER, SpecRun, SpecRuns, SpecState

MAX_DOCUMENT = 2**20  # bytes


class _RunChangedError(Exception):
    """The user has acted on the run while the worker was waiting for its host."""


async def serve(app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return [run.id for run in await SpecRuns(tx).all_open() if await _is_due(tx, run)]

    await KeyedWorkerPool(app.store.changed, due, partial(_work, app)).serve()


async def _is_due(tx: Transaction, run: SpecRun) -> bool:
    if run.state == "at_gate":  # an ordinary request may have changed the documents
        latest = await tx.tasks.latest(run.lane)
        if not latest or latest.id <= run.task:
            return False
    elif run.state in WAITING_FOR_USER:
        return False
    lane = await tx.lanes.get(run.lane)
    return lane.state == "active" and not await tx.tasks.count(lane.id)


async def _work(app: AppContext, run_id: int) -> None:
    async with app.store.transaction() as tx:
        run = await SpecRuns(tx).get(run_id)
        if run.state in ("finished", "stopped") or not await _is_due(tx, run):
            return
        latest = await tx.tasks.latest(run.lane)
        move = _NextMove(app, await tx.lanes.get(run.lane), run, latest.id if latest else 0)
    with suppress(_RunChangedError):
        try:
            await move.make()
        except TooLargeError as error:
            await move.halt("too_large", PurePosixPath(str(error)).name)
        except HostError as error:
            await move.halt("failed", app.mask(str(error)))


@dataclass(frozen=True)
class _NextMove:
    """One move of a run. It ends in a single transaction, so a crash only repeats its reading."""

    app: AppContext
    lane: Lane
    run: SpecRun
    latest_task: int

    @property
    def _host(self) -> Host:
        return self.app.host_of(self.lane.project)

    async def make(self) -> None:
        env_files = self.app.settings.project(self.lane.project).env_files
        await self._host.open_workspace(self.lane.workspace, env_files)
        match self.run.state:
            case "setting_up":
                await self._set_up()
            case "advancing":
                await self._advance()
            case "working":
                await self._take_result()
            case "repeating":
                await self._repeat()
            case _:
                await self._check_gate()

    async def halt(
        self, why: HaltCause, detail: str = "", resumes: SpecState | None = None
    ) -> None:
        again = "advancing" if self.run.state == "at_gate" else self.run.state
        async with self._transaction() as tx:
            await cards.halt(tx, self.run, why, detail, resumes=resumes or again)

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[Transaction]:
        async with self.app.store.transaction() as tx:
            lane = await tx.lanes.get(self.lane.id)
            if lane.state != "active" or await SpecRuns(tx).get(self.run.id) != self.run:
                raise _RunChangedError
            yield tx

    async def _move(
        self, state: SpecState, notice: Notice | None = None, **changes: object
    ) -> None:
        async with self._transaction() as tx:
            await SpecRuns(tx).move(self.run, state, **changes)
            if notice:
                await cards.tell(tx, self.run, notice)

    async def _set_up(self) -> None:
        async with self.app.worktrees.lock(self.lane.id):
            await self._host.set_up_spec_kit(self.lane.workspace)
        await self._move("advancing", SpecNote("set_up"))

    async def _advance(self) -> None:
        workspace = self.lane.workspace
        if not await self._host.has_specify():
            await self.halt("no_program")
        elif not (files := await self._host.spec_kit_instructions(workspace)):
            await self._offer_set_up()
        elif not (step := await self._host.next_spec_step(workspace, self.run.verdicts)):
            await self._move("finished", SpecNote("finished"))
        elif undone := await self._undone_steps():
            await self._go_back(undone)
        elif step in steps.SHOWS:
            await self._show_gate(step, await self._documents(step))
        else:
            await self._start(step, steps.for_step(step, files[step], self.run.folder))

    async def _undone_steps(self) -> set[str]:
        if not (folder := self.run.folder):
            return set()
        return steps.undone(self.run.verdicts, folder, await self._files(folder))

    async def _go_back(self, undone: set[str]) -> None:
        """Drop these steps' verdicts, so that the engine asks for them again."""
        run = self.run
        verdicts = {step: verdict for step, verdict in run.verdicts.items() if step not in undone}
        folder = "" if "specify" in undone else run.folder
        await self._move("advancing", verdicts=verdicts, folder=folder)

    async def _offer_set_up(self) -> None:
        if not (branch := self.lane.workspace.branch):
            await self.halt("not_set_up")
            return
        async with self._transaction() as tx:
            run = await cards.wait(tx, self.run, "offered")
            await cards.tell(tx, run, SpecOffered(run.id, run.card, branch))

    async def _start(self, step: str, instructions: str) -> None:
        """Queue a step's task. The first one's request is the user's own."""
        run, earlier = self.run, self.run.earlier
        request, refusals = Prompt(steps.request(step)), list[Notice]()
        if not run.folder:
            async with self.app.store.transaction() as tx:
                received = await tx.inbox.original(run.place, run.message)
            message = received.message if received else None
            if not message or (text := commands.argument_of(message)) is None:
                await self._move("stopped", SpecNote("request_gone"))
                return
            request, refusals = await compose_request(self.app, self.lane, message, text)
            earlier = steps.specifications(await self._files(steps.FOLDER))
        async with self._transaction() as tx:
            for notice in (*refusals, SpecStep(step)):
                await cards.tell(tx, run, notice)
            task = await enqueue(
                tx,
                run.lane,
                Prompt(request.text, (instructions, *request.context), request.files),
                Origin.ROUTER if run.folder else Origin.MESSAGE,
                place=await cards.place_of(tx, run),
                user=run.user,
                message=0 if run.folder else run.message,
                is_quiet=step in steps.WRITES,
            )
            await SpecRuns(tx).move(run, "working", step=step, task=task.id, earlier=earlier)

    async def _repeat(self) -> None:
        async with self._transaction() as tx:
            old = await tx.tasks.get(self.run.task)
            if old.request.text == DELETED:
                await SpecRuns(tx).move(self.run, "stopped")
                await cards.tell(tx, self.run, SpecNote("request_gone"))
                return
            context = tuple(dict.fromkeys((*old.request.context, steps.REPEATED)))
            task = await enqueue(
                tx,
                old.lane,
                Prompt(old.request.text, context, old.request.files),
                old.origin,
                place=await cards.place_of(tx, self.run),
                user=self.run.user,
                message=old.message,
                is_quiet=old.is_quiet,
            )
            await SpecRuns(tx).move(self.run, "working", task=task.id)

    async def _take_result(self) -> None:
        """A step is done if its task is, and its document is there."""
        run = self.run
        async with self.app.store.transaction() as tx:
            state = (await tx.tasks.get(run.task)).state
        if run.step in steps.SHOWS:  # however the changes went, the gate comes back
            await self._move("advancing")
            return
        if state is not TaskState.DONE:
            why: HaltCause = "step_failed" if state is TaskState.FAILED else "interrupted"
            await self.halt(why, resumes="repeating")
            return
        files = await self._files(run.folder or steps.FOLDER)
        folder = run.folder or steps.written_folder(run.earlier, steps.specifications(files))
        if (name := steps.WRITES.get(run.step)) and f"{folder}/{name}" not in files:
            await self.halt("no_document", f"{folder or steps.FOLDER + '/…'}/{name}", "repeating")
            return
        verdicts = run.verdicts | {run.step: "done"}
        await self._move("advancing", folder=folder, earlier={}, verdicts=verdicts)

    async def _check_gate(self) -> None:
        """Show the gate again if its documents have changed. Otherwise an approval counts."""
        run = self.run
        documents = await self._documents(run.step)
        if _digest(documents) != run.shown:
            await self._show_gate(run.step, documents, has_changed=True)
        elif run.state == "approving":
            await self._move("advancing", verdicts=run.verdicts | {run.step: "approve"})
        else:
            async with self._transaction() as tx:
                await SpecRuns(tx).update(run, task=self.latest_task)

    async def _show_gate(
        self, step: str, documents: tuple[SpecDocument, ...], *, has_changed: bool = False
    ) -> None:
        if not documents:  # its turn was undone, or a later request deleted it
            path = f"{self.run.folder}/{steps.SHOWS[step][0]}"
            await self.halt("lost_document", path, "advancing")
            return
        await learn_secrets(self.app, self.lane.project, self.lane.workspace)
        async with self._transaction() as tx:
            run = await cards.wait(
                tx, self.run, "at_gate", step=step, shown=_digest(documents), task=self.latest_task
            )
            card = SpecGate(step, run.id, run.card, run.folder, documents, has_changed)
            await cards.tell(tx, run, card)

    async def _documents(self, gate: str) -> tuple[SpecDocument, ...]:
        """The gate's documents, or none if the main one is missing."""
        folder, documents = self.run.folder, []
        files = await self._files(folder)
        if f"{folder}/{steps.SHOWS[gate][0]}" not in files:
            return ()
        for name in steps.SHOWS[gate]:
            if (path := f"{folder}/{name}") in files:
                data = await self._host.get_file(self.lane.workspace, path, MAX_DOCUMENT)
                documents.append(SpecDocument(name, data.decode("utf-8-sig", errors="replace")))
        return tuple(documents)

    async def _files(self, folder: str) -> dict[str, str]:
        return await self._host.list_files(self.lane.workspace, folder, 0)


def _digest(documents: tuple[SpecDocument, ...]) -> str:
    return digest(repr(documents))
