"""Handles the inbox's messages: in order within a place, and places concurrently."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import anyio

from relay.host import HostError
from router.inbound import backlog, requests
from router.inbound.urgent_stops import UrgentStops
from router.inbound.voice import notes as voice_notes
from router.model import grammar
from router.model.notices import Help, SimpleReply, StillAbandoned
from router.model.surface import SurfaceError
from router.runtime.command import Command, MessageContext, matching_commands
from router.runtime.context import AppContext
from router.store.signals import KeyedWorkerPool
from router.store.table import DamagedRowError

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, app: AppContext, commands: Sequence[Command]) -> None:
        self._app, self._commands = app, commands
        self._stops = UrgentStops(app, commands)

    async def serve(self) -> None:
        async with anyio.create_task_group() as workers:
            workers.start_soon(self._stops.serve)
            await KeyedWorkerPool(self._app.store.changed, self._due, self._work).serve(
                is_urgent=True
            )

    async def _due(self) -> list[int]:
        async with self._app.store.transaction() as tx:
            return await tx.inbox.due()

    async def _work(self, inbox_id: int) -> None:
        with self._stops.cancellable(inbox_id):
            await self._handle(inbox_id)

    async def _handle(self, inbox_id: int) -> None:
        async with self._app.store.transaction() as tx:
            received = await tx.inbox.get(inbox_id)
            if received.state != "pending":
                return
            if received.message is None:
                await tx.inbox.update(received, state="handled")
                return
            binding = await tx.bindings.find(received.channel)
            thread = await tx.threads.find(received.place)
            chat = binding.chat if binding and not received.message.in_thread else None
            lane_id = thread.lane if thread else chat
            lane = await tx.lanes.get(lane_id) if lane_id else None
        ctx = MessageContext(self._app, self._commands, received, received.message, binding, lane)
        try:
            await (self._route(ctx) if received.kind == "new" else self._amend(ctx))
        except DamagedRowError:
            raise  # it has been set aside, and the message is handled again
        except (HostError, SurfaceError) as error:
            log.warning("message %s could not be handled: %s", received.message_id, error)
            await backlog.offer(ctx, "failed", str(error))
        except Exception as error:
            log.exception("message %s could not be handled", received.message_id)
            await backlog.offer(ctx, "failed", repr(error))

    async def _route(self, ctx: MessageContext) -> None:
        command, ctx = await self._read(ctx)
        lane = ctx.found_lane
        if not (ctx.binding or lane) and (command is None or command.needs != "nothing"):
            await self._turn_away(ctx)
        elif ctx.message.voice and not ctx.message.text:
            await voice_notes.accept(ctx)
        elif backlog.is_old(self._app, ctx.message) and not ctx.inbox_message.confirmed:
            await backlog.offer(ctx, "old", self._app.mask(ctx.message.text)[:200])
        elif command is None:
            await requests.accept(ctx, ctx.message.text)
        elif command.needs in ("lane", "iteration") and lane is None:
            await ctx.reply(SimpleReply("no_iteration"))
        elif command.needs == "iteration" and ctx.lane.is_chat:
            await ctx.reply(SimpleReply("thread_only"))
        elif command.needs == "iteration" and ctx.lane.state == "abandoned":
            await ctx.reply(StillAbandoned(ctx.lane.id, ctx.lane.name))
        else:
            if lane and lane.state != "abandoned":
                async with self._app.store.transaction() as tx:
                    await tx.lanes.touch(lane)
            await command.handle(ctx)

    async def _read(self, ctx: MessageContext) -> tuple[Command | None, MessageContext]:
        for command, argument in matching_commands(self._commands, ctx.message):
            reading = replace(ctx, argument=argument)
            if command.claims is None or await command.claims(reading):
                return command, reading
        return None, ctx

    async def _amend(self, ctx: MessageContext) -> None:
        command, ctx = await self._read(ctx)
        text = ctx.message.text
        if command and (command.carries_files or command.name == "cc"):
            # Only what follows its words is the request, and after a name, only the later lines.
            text = grammar.first_line(ctx.argument)[1] if command.takes == "name" else ctx.argument
        await requests.amend(ctx, text)

    async def _turn_away(self, ctx: MessageContext) -> None:
        """Drop a message in a channel with no project. If it was meant for us, say how to bind."""
        message = ctx.message
        async with self._app.store.transaction() as tx:
            # The id stays, so that catching up cannot bring it back after the channel is bound.
            await tx.inbox.update(ctx.inbox_message, state="handled", message=None)
            # Until the first binding, silence would look like a bot that does not work.
            is_for_us = message.mention or message.origin == "slash" or not await tx.bindings.all()
            if is_for_us and not backlog.is_old(self._app, message):
                await tx.outbox.add(message.place, Help("unbound", (), ()), message.user)
