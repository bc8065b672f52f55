"""The router's interface for a surface. Input is stored first, and then handled from the store."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import anyio

from router.configuration import overrides, reloading
from router.execution import lifetimes
from router.execution.dispatcher import Dispatcher
from router.execution.questions import show_again
from router.execution.running import ahead
from router.execution.setup.background import SetupWork
from router.inbound import requests, restoring
from router.inbound.intake import Intake
from router.inbound.restoring import BotActivity, StaleButton
from router.inbound.voice import notes as voice_notes
from router.model import events
from router.model.clock import DAY
from router.model.messages import Action, Incoming, Press
from router.model.notices import Notice, SimpleReply
from router.model.records import InboxMessage, TaskState
from router.model.settings import Settings
from router.outbound import lost_threads
from router.outbound.progress import StatusBoard
from router.outbound.sender import OutboxSender
from router.runtime.command import without_secret
from router.runtime.command_buttons import command_button
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.runtime.scheduler import retry_on_damaged_row, run_forever, run_on_schedule
from router.store.deletions import MessageInbox
from router.store.outbox import GENERATION
from router.store.recovery.backups import RESTORED
from router.store.signals import NEVER

INSTALLED, CURSOR, UNCHECKED = "installed", "cursor", "history_unchecked"


@dataclass(frozen=True)
class CatchUpScope:
    """Which messages a surface must fetch, or check for changes, after it has been offline."""

    since: int  # messages with a greater id may have been missed
    bound: set[int]  # the channels that are bound to a project
    waiting: dict[int, list[int]]  # by place, typed messages that have not run and may have changed


class Router:
    def __init__(self, app: AppContext, features: Sequence[Feature]) -> None:
        self.app, self.features = app, features
        self.commands = [command for feature in features for command in feature.commands]
        self._buttons = {
            Action.for_command(command.name).verb: command_button(command.words[-1])
            for command in self.commands
        } | {verb: button for feature in features for verb, button in feature.buttons.items()}
        app.status_sections = [f.status for f in features if f.status]
        app.open_checks = [f.keeps_open for f in features if f.keeps_open]
        app.binding_offers = [f.at_binding for f in features if f.at_binding]
        app.abandon_warnings = [f.at_abandoning for f in features if f.at_abandoning]
        app.waiting_sources = [f.waiting for f in features if f.waiting]
        app.background_work = [f.background_work for f in features if f.background_work]
        app.background_work.append(SetupWork(app))
        app.override_listeners = [f.override_ended for f in features if f.override_ended]
        self._started = app.clock.now()
        self._is_serving = self._is_checked = False

    async def serve(self) -> None:
        """Run the core's workers, and the features' periodic work and workers, until cancelled."""
        self._is_serving = True
        await retry_on_damaged_row(self._prepare)
        async with anyio.create_task_group() as workers:
            for serve in self._core_workers():
                workers.start_soon(retry_on_damaged_row, serve)
            for feature in self.features:
                for periodic in feature.periodic:
                    workers.start_soon(run_on_schedule, self.app, periodic)
                for work in feature.workers:
                    workers.start_soon(run_forever, self.app, work)

    async def _prepare(self) -> None:
        async with self.app.store.transaction() as tx:
            if await tx.marks.get(RESTORED):
                await restoring.recover(self.app, self.features, tx)
            await overrides.apply(self.app, tx)
        for prepare in filter(None, (feature.prepare for feature in self.features)):
            await prepare(self.app)

    def _core_workers(self) -> list[Callable[[], Awaitable[None]]]:
        """Each call makes a new worker, so one that is restarted keeps no stale state."""
        return [
            lambda: OutboxSender(self.app).serve(),
            lambda: Dispatcher(self.app, self.features).serve(),
            lambda: Intake(self.app, self.commands).serve(),
            lambda: StatusBoard(self.app).serve(),
            lambda: ahead.serve(self.app, self.features),
        ]

    async def needs_history(self, is_quick_restart: bool) -> bool:
        """Whether `check_history` must come before any work. This stays true across restarts."""
        async with self.app.store.transaction() as tx:
            if not is_quick_restart:
                await tx.marks.advance(UNCHECKED, 1)
            return bool(await tx.marks.get(UNCHECKED))

    async def check_history(self, missed: Sequence[Incoming], traces: BotActivity) -> None:
        """Compare the chat's history with the database, to detect a restored backup.

        Call this before `receive` gets the missed messages. After a restore they may already have
        run, so they are offered to the user instead of being run.
        """
        if self._is_checked:
            return
        async with self.app.store.transaction() as tx:
            # Once the outbox is sending, an unknown post may be one that it has just sent.
            proof = replace(traces, posts={}) if self._is_serving else traces
            if await restoring.is_older_than(tx, proof):
                await tx.marks.set(RESTORED, 1)
            if await tx.marks.get(RESTORED) or await tx.marks.get(restoring.UNREAD):
                newest = proof.newest
                lost = [m for m in missed if m.sent_at < self._started or m.id <= newest]
                lost = [without_secret(self.commands, message, self.app.mask) for message in lost]
                await restoring.recover(self.app, self.features, tx, lost)
                await tx.marks.set(restoring.UNREAD, 0)
                for place, posts in traces.posts.items():
                    await tx.marks.advance(f"posted:{place}", max(posts, default=0))
            await tx.marks.set(UNCHECKED, 0)
        self._is_checked = True

    async def receive(self, *messages: Incoming, cursor: int = 0) -> None:
        """Store incoming messages. Receiving one again changes nothing.

        `cursor` is the id up to which the surface has now passed everything on.
        """
        fresh = []
        async with self.app.store.transaction() as tx:
            for message in (without_secret(self.commands, one, self.app.mask) for one in messages):
                is_request = await requests.is_surely_request(self.app, self.commands, tx, message)
                if await tx.inbox.add(message, acknowledged=is_request) and is_request:
                    fresh.append(message)
            await tx.marks.advance(CURSOR, cursor)
        # Acknowledge them now: handling them may have to wait for a worktree or a host.
        for message in fresh:
            await self.app.surface.acknowledge(message)

    def typing(self, place: int) -> None:
        """Note that an allowed user is typing here, so that a process is ready for the request."""
        self.app.expected.add(place, self.app.clock.now())

    async def amend(self, place: int, message_id: int, text: str | None) -> None:
        """Record that a message was edited to `text`, or deleted if that is None."""
        async with self.app.store.transaction() as tx:
            original = await tx.inbox.original(place, message_id)
            if not (original and (message := original.message)) or text == message.text:
                return
            if message.voice and text is not None:
                return  # its text is the transcript, which the chat's own copy never has
            # The original changes here, in case it is still to be handled. Its task, if it has
            # one or is just getting one, changes when the edit itself is handled.
            if text is None:
                await tx.inbox.update(original, state="handled")
            else:
                message = without_secret(self.commands, replace(message, text=text), self.app.mask)
                await tx.inbox.update(original, message=message)
            kind: Literal["edit", "delete"] = "delete" if text is None else "edit"
            await tx.inbox.put(InboxMessage(place, message.channel, message_id, message, kind))

    async def thread_deleted(self, place: int) -> None:
        """Record that a thread is gone. Its iteration is archived once nothing runs in it."""
        async with self.app.store.transaction() as tx:
            if thread := await tx.threads.find(place):
                lane = await tx.lanes.get(thread.lane)
                is_missed = lane.display_state == "active" and lane.place == place
                await lost_threads.record(tx, thread, lane, tell=is_missed)
                await lifetimes.archive_threadless(self.app, tx)

    async def active_threads(self, limit: int) -> list[int]:
        """The threads of the active iterations, the most recently used first."""
        async with self.app.store.transaction() as tx:
            return await tx.lanes.active_places(limit)

    async def press(self, press: Press) -> Notice | None:
        """Handle a button press. A notice that is returned is for that user alone."""
        async with self.app.store.transaction() as tx:
            if await tx.marks.get(RESTORED) or press.generation not in (
                None,
                await tx.marks.get(GENERATION),
            ):
                return StaleButton()
        if button := self._buttons.get(press.action.verb):
            return await button(self.app, press)
        return SimpleReply("too_late")

    async def draft(self, action: Action) -> str:
        """The text that this button's form starts with, if any."""
        async with self.app.store.transaction() as tx:
            return self.app.mask(await voice_notes.draft(tx, action))

    async def reconfigure(self, configured: Settings, notice: Notice | None = None) -> None:
        """Put the settings of an edited config file in force, and post `notice`."""
        await reloading.reconfigure(self.app, configured, notice)

    async def record_installation(self, current_id: int) -> None:
        """On the first start, record that messages up to `current_id` must never be run."""
        async with self.app.store.transaction() as tx:
            if not await tx.marks.get(INSTALLED):
                await tx.marks.advance(INSTALLED, current_id)
                # An earlier installation's buttons may still be in the chat.
                await restoring.renew_buttons(tx)

    async def catch_up_scope(self, current_id: int, overlap: int) -> CatchUpScope:
        """What to read again. It starts `overlap` before the cursor that `receive` has stored."""
        async with self.app.store.transaction() as tx:
            # The installation was dated by this machine's clock, which may have been far ahead.
            latest = (await tx.inbox.first_id() or current_id) - 1
            if latest < await tx.marks.get(INSTALLED):
                await tx.marks.set(INSTALLED, latest)
            since = int(max(await tx.marks.get(INSTALLED), await tx.marks.get(CURSOR) - overlap))
            bound = {binding.id for binding in await tx.bindings.all()}
            waiting: dict[int, list[int]] = {}
            for stored in await tx.inbox.not_yet_run():
                if stored.message and stored.message.origin == "typed":
                    waiting.setdefault(stored.place, []).append(stored.message_id)
        return CatchUpScope(since, bound, waiting)

    async def recent_message_ids(self, limit: int) -> dict[int, set[int]]:
        """The latest typed messages not known to be deleted, by place, most recent place first."""
        places: dict[int, set[int]] = {}
        async with self.app.store.transaction() as tx:
            for stored in await MessageInbox(tx).recent(limit):
                places.setdefault(stored.place, set()).add(stored.message_id)
        return places

    async def record_gateway(self, event: events.GatewayChanged | events.GatewayIdentified) -> None:
        """Store a change in the surface's connection."""
        async with self.app.store.transaction() as tx:
            await tx.events.add(event)

    async def recent_identifies(self) -> Sequence[float]:
        """When each gateway session of the last day began, oldest first."""
        async with self.app.store.transaction() as tx:
            return await tx.events.times(events.GatewayIdentified, tx.now - DAY)

    async def iteration_names(self, project: str) -> dict[int, str]:
        """The names of a project's iterations, by place."""
        async with self.app.store.transaction() as tx:
            iterations = await tx.lanes.iterations(project)
        return {iteration.place: iteration.name for iteration in iterations if iteration.place}

    async def repeat_questions(self, place: int) -> None:
        """Post the unanswered questions of `place` again."""
        async with self.app.store.transaction() as tx:
            for task in await tx.tasks.queue_heads():
                if task.place == place:
                    await show_again(tx, await tx.lanes.get(task.lane), place)

    async def has_unfinished_tasks(self) -> bool:
        async with self.app.store.transaction() as tx:
            return bool(await tx.tasks.queue_heads())

    async def wait_until_idle(self) -> None:
        """Wait until no message is due to be handled or sent, and no task is queued or running."""

        async def is_idle() -> bool:
            async with self.app.store.transaction() as tx:
                states = {task.state for task in await tx.tasks.queue_heads()}
                has_messages = await tx.inbox.due() or await tx.outbox.due()
            return not (has_messages or states & {TaskState.QUEUED, TaskState.RUNNING})

        await self.app.store.changed.until(is_idle, NEVER)
