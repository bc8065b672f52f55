"""The real bot on the rig, with every default feature on."""

import asyncio
import compileall
from contextlib import asynccontextmanager
from pathlib import Path

import certifi
import psutil

from tests.bot.web.site import free_port
from tests.rig import World
from tests.user import UserSetup

CHECKOUT = Path(__file__).parents[1]


@asynccontextmanager
async def running(*, rate_limit=False, **settings):
    # As an installed bot has: bytecode, and the certificates that the rig leaves out for speed.
    for package in ("bot", "router", "relay"):
        compileall.compile_dir(CHECKOUT / package, quiet=1)
    async with World(rate_limit=rate_limit) as world:
        user = UserSetup(world)
        user.env["SSL_CERT_FILE"] = certifi.where()
        del user.config["status_after"]
        await user.start(language="en", web={"port": free_port()}, **settings)
        yield user


async def wait_until_idle(user):
    """Wait until the bot and its children use no CPU, so that steps do not slow each other."""
    bot = psutil.Process(user.bot.process.pid)
    before = None
    for _ in range(30):
        try:
            used = sum(sum(p.cpu_times()[:4]) for p in (bot, *bot.children(recursive=True)))
        except psutil.Error:
            used = None
        if used and before and used - before < 0.015:
            return
        before = used
        await asyncio.sleep(0.15)


def shown_at(user, message):
    return next(event.at for event in user.discord.events if event.message is message)
