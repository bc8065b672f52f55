"""The bot on simcord, an independent model of Discord."""

import time
from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import anyio
import simcord

from bot import app, config
from bot.reloading.watcher import ConfigWatcher
from bot.render.catalogue import Catalogue
from bot.render.renderer import Renderer
from bot.surfaces.discord.bot import Listener
from bot.surfaces.discord.inbound.event_queue import EventQueue
from bot.surfaces.discord.inbound.interactions import Interactions
from bot.surfaces.discord.links import ThreadLinks
from bot.surfaces.discord.rest import Rest
from bot.surfaces.discord.surface import MARKUP, DiscordSurface
from relay.masking import LearningMask
from router.model.notices import StorageFailed
from tests.rig import until


@asynccontextmanager
async def simulated(user, **settings):
    """simcord brings its own connection, so the parts are wired around one client here."""
    user.configure(
        state_dir=user.world.root / "state", data_dir=user.world.root / "data", **settings
    )
    loaded = config.load(user.config_file)
    machine = app.machine(loaded, None, loaded.state_dir / "processes")
    local = replace(machine, environ=user.world.env())
    rest, render = Rest(30), Renderer(Catalogue(loaded, MARKUP), LearningMask())
    watcher = ConfigWatcher(None, loaded, render.mask)
    with app.claim(loaded.state_dir), patch.object(app, "machine", return_value=local):
        async with anyio.create_task_group() as tasks:
            surface = DiscordSurface(rest, render, tasks)
            async with app.open_router(watcher, surface, render) as router:
                queue = EventQueue(rest, router, render(StorageFailed("")).text)
                interactions = Interactions(rest, router, queue, render)
                links = ThreadLinks(loaded.state_dir)
                client = Listener(loaded.discord, router, queue, interactions, links, tasks)
                async with (
                    simcord.run(client, settle_timeout=60) as env,
                    anyio.create_task_group() as work,
                ):
                    guild = env.create_guild()
                    channel = guild.create_text_channel("shop")
                    member = guild.add_member(env.create_user("you"))
                    rest.allowed_users = (member.id,)
                    rest.use(client)
                    await env.advance_time(time.time() - env.now().timestamp())
                    work.start_soon(router.serve)
                    work.start_soon(queue.serve)
                    await interactions.register()
                    yield SimpleNamespace(env=env, guild=guild, channel=channel, user=member)
                    work.cancel_scope.cancel()


async def open_thread(sim, title):
    sim.env.backend.create_thread(sim.channel.id, title, sim.user.id)
    await sim.env.settle()
    return sim.channel.threads[-1]


async def shown(place, text):
    return await until(lambda: next((m for m in place.history() if text in m.content), None), 60)
