"""Works through the inbox: each place in order, and places side by side."""

from __future__ import annotations

import logging
from dataclasses import replace

import anyio

from relay.host import HostError
from router.inbound import backlog, requests
from router.inbound.urgent_stops import UrgentStops
from router.model import grammar
from router.model.notices import Brief
from router.model.records import Entry
from router.model.surface import SurfaceError
from router.runtime.command import Call, Command, readings
from router.runtime.context import Core
from router.store.signals import Crew
from router.store.table import DamagedRowError

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._stops = UrgentStops(core)

    async def serve(self) -> None:
        async with anyio.create_task_group() as workers:
            workers.start_soon(self._stops.serve)
            await Crew(self._core.store.changed, self._due, self._work).serve()

    async def _due(self) -> list[int]:
        async with self._core.store.transaction() as tx:
            return await tx.inbox.due()

    async def _work(self, entry_id: int) -> None:
        with self._stops.cancellable(entry_id):
            await self._handle(entry_id)

    async def _handle(self, entry_id: int) -> None:
        async with self._core.store.transaction() as tx:
            entry = await tx.inbox.get(entry_id)
            if entry.state != "pending":
                return
            if entry.message is None:
                await tx.inbox.update(entry, state="handled")
                return
            binding = await tx.bindings.find(entry.channel)
            thread = await tx.threads.find(entry.place)
            chat = binding.chat if binding and not entry.message.in_thread else None
            lane_id = thread.lane if thread else chat
            lane = await tx.lanes.get(lane_id) if lane_id else None
        call = Call(self._core, entry, entry.message, binding, lane)
        try:
            await (self._route(call) if entry.kind == "new" else self._amend(call))
        except DamagedRowError:
            raise  # it has been set aside, and the message is handled again
        except (HostError, SurfaceError) as error:
            log.warning("message %s could not be handled: %s", entry.message_id, error)
            await backlog.offer(call, "failed", str(error))
        except Exception as error:
            log.exception("message %s could not be handled", entry.message_id)
            await backlog.offer(call, "failed", repr(error))

    async def _route(self, call: Call) -> None:
        command, call = await self._read(call)
        lane = call.found_lane
        if not (call.binding or lane) and (command is None or command.needs != "nothing"):
            await self._ignore(call.entry)
        elif backlog.is_old(self._core, call.message) and not call.entry.confirmed:
            await backlog.offer(call, "old", self._core.mask(call.message.text)[:200])
        elif command is None:
            await requests.accept(call, call.message.text)
        elif command.needs in ("lane", "iteration") and lane is None:
            await call.reply(Brief("no_iteration"))
        elif command.needs == "iteration" and call.lane.is_chat:
            await call.reply(Brief("thread_only"))
        else:
            if lane:
                async with self._core.store.transaction() as tx:
                    await tx.lanes.touch(lane)
            await command.handle(call)

    async def _read(self, call: Call) -> tuple[Command | None, Call]:
        for command, argument in readings(self._core.commands, call.message):
            reading = replace(call, argument=argument)
            if command.claims is None or await command.claims(reading):
                return command, reading
        return None, call

    async def _amend(self, call: Call) -> None:
        command, call = await self._read(call)
        text = call.message.text
        if command and (command.carries_files or command.name == "cc"):
            # Only what follows its words is the request, and after a name, only the later lines.
            text = (
                grammar.first_line(call.argument)[1] if command.takes == "name" else call.argument
            )
        await requests.amend(call, text)

    async def _ignore(self, entry: Entry) -> None:
        # The id stays, so that catching up cannot bring it back after the channel is bound.
        async with self._core.store.transaction() as tx:
            await tx.inbox.update(entry, state="handled", message=None)
