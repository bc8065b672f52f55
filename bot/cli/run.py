"""`hermes-router run`: starts the bot, after the guided set-up if there is no config yet."""

from __future__ import annotations

import sys
from argparse import Namespace

from bot import config
from bot.errors import UserError
from bot.surfaces.discord import bot

NO_CONFIG = f"""\
There is no config yet. Do one of these:
  hermes-router init   (or `make init`) to be guided through it, in about five minutes
  hermes-router chat   (or `make chat`) to try it in this terminal, with no Discord
  copy {config.example_path()} to {config.default_path()}, and fill in the token"""


async def main(arguments: Namespace) -> int:
    file = config.locate(arguments.config)
    settings = config.load(file)
    if not (file or settings.discord.token) and sys.stdin.isatty():
        from bot.cli.setup import init  # not at the top, since only a first run needs it

        file = config.default_path()
        if not await init.run_setup(file, "init.next_running"):
            return 1
        settings = config.load(file)
    if not settings.discord.token:
        fix = f"{file}: discord.token: paste the bot's token from Discord's developer portal"
        raise UserError(fix if file else NO_CONFIG)
    await bot.run(settings, file)
    return 0
