"""Runs the Discord bot: a router, its surface, and the listener that passes it events."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from pathlib import Path

import anyio
import discord
from anyio.abc import TaskGroup

from bot import app, certificates, logs
from bot.config import Config, DiscordSettings
from bot.errors import first_of
from bot.reloading.watcher import ConfigWatcher
from bot.reloading.workbench import WorkbenchTask
from bot.render.catalogue import Catalogue
from bot.render.renderer import Renderer
from bot.surfaces.discord.connection import Gateway, logged_in, stay_connected
from bot.surfaces.discord.inbound import catch_up
from bot.surfaces.discord.inbound.event_queue import EventQueue
from bot.surfaces.discord.inbound.interactions import Interactions
from bot.surfaces.discord.links import ThreadLinks
from bot.surfaces.discord.rest import Rest
from bot.surfaces.discord.surface import MARKUP, DiscordSurface
from relay.masking import LearningMask
from router.api import (
    CommitCounter,
    Notice,
    OutboxMessage,
    Router,
    StorageError,
    StorageFailed,
    Surface,
    SurfaceError,
    events,
)

DISCORD_WAIT = 10  # seconds for which work waits for Discord after a quick restart


async def run(config: Config, config_file: Path | None) -> None:
    """Run until a signal arrives, or an error that only the user can fix."""
    certificates.drop_second_copy()
    settings, mask = config.discord, LearningMask(config.secrets, config.state_dir)
    with app.claim(config.state_dir):
        logs.start(config.state_dir, mask, echo=True)
        rest = Rest(settings.timeout, settings.allowed_users)
        render = Renderer(Catalogue(config, MARKUP), mask)
        watcher = ConfigWatcher(config_file, config, mask)

        async def allow_users(edited: Config, _: Notice | None) -> None:
            rest.allowed_users = edited.discord.allowed_users

        watcher.listeners.append(allow_users)  # before the chat is told
        async with anyio.create_task_group() as outer:
            outer.start_soon(app.stop_on_signal, outer.cancel_scope)
            surface = DiscordSurface(rest, render, outer)
            is_quick_restart = CommitCounter(config.state_dir).is_fresh()
            async with app.open_router(watcher, surface, render) as router:
                await router.record_installation(catch_up.current_id())
                catch_up_timeout = (
                    math.inf if await router.needs_history(is_quick_restart) else DISCORD_WAIT
                )
                links = ThreadLinks(config.state_dir)
                workbench = WorkbenchTask(router.app, outer, links)
                await workbench.follow()
                watcher.listeners.append(lambda _config, _notice: workbench.follow())
                await _serve(watcher, rest, router, render, links, outer, catch_up_timeout)


async def _serve(
    watcher: ConfigWatcher,
    rest: Rest,
    router: Router,
    render: Renderer,
    links: ThreadLinks,
    outer: TaskGroup,
    catch_up_timeout: float,
) -> None:
    settings = watcher.running.discord
    queue = EventQueue(rest, router, render(StorageFailed("")).text)
    interactions = Interactions(rest, router, queue, render)

    async def keep_logged_in() -> None:
        async with logged_in(settings) as client:
            rest.use(client)
            await anyio.sleep_forever()

    async def work() -> None:
        # If the whole disk has gone back to a snapshot, only Discord's history can show it.
        with anyio.move_on_after(catch_up_timeout):
            await queue.caught_up.wait()
        await router.serve()  # from here on, runs continue even if Discord is unreachable

    def new_client() -> Listener:
        return Listener(settings, router, queue, interactions, links, tasks)

    outer.start_soon(keep_logged_in)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(work)
            tasks.start_soon(watcher.serve)
            await rest.ready()
            tasks.start_soon(queue.serve)
            tasks.start_soon(interactions.register)
            await stay_connected(settings.token, router, new_client)
    except* StorageError as failures:
        await _report_storage_failure(router.app.surface, queue.last_place, first_of(failures))
        raise


async def _report_storage_failure(
    surface: Surface, place: int | None, error: BaseException
) -> None:
    """Send the notice directly, since the outbox is in the database that has failed."""
    if place:
        with anyio.move_on_after(5), suppress(SurfaceError):
            await surface.send(OutboxMessage(place, StorageFailed(str(error)), time.time()), None)


class Listener(Gateway):
    """Receives the gateway's events and hands them over to tasks that outlive the connection."""

    def __init__(
        self,
        settings: DiscordSettings,
        router: Router,
        queue: EventQueue,
        interactions: Interactions,
        links: ThreadLinks,
        tasks: TaskGroup,
    ) -> None:
        super().__init__(settings)
        self._router, self._queue, self._interactions = router, queue, interactions
        self._links, self._tasks = links, tasks

    async def on_connect(self) -> None:
        self._queue.connected()
        self._interactions.connected.set()
        await super().on_connect()

    async def on_message(self, message: discord.Message) -> None:
        self._queue.message(message)

    async def on_raw_typing(self, event: discord.RawTypingEvent) -> None:
        if not (event.user and event.user.bot):
            self._queue.typing(event.channel_id, event.user_id)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self._queue.edited(event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._queue.deleted(event.channel_id, event.message_id)

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        for message in event.message_ids:
            self._queue.deleted(event.channel_id, message)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self._queue.thread_deleted(event.thread_id)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._links.learn(guild.channels)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._links.learn(guild.channels)

    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        self._links.learn([channel])

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self._queue.channel_deleted()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._tasks.start_soon(self._interactions.handle, interaction)

    def report_state(self, state: str) -> None:
        super().report_state(state)
        self._tasks.start_soon(self._router.record_gateway, events.GatewayChanged(state))
