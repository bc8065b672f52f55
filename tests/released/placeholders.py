"""The values that differ from one rig to the next, and what stands for them in `state/`."""

import hashlib
import re
from pathlib import Path

STATE = Path(__file__).with_name("state")


def placeholders(desk):
    root = str(desk.world.root.resolve())
    return {
        "@ROOT@": root,
        "@ROOT_AS_NAME@": re.sub(r"\W|_", "-", root),  # in the name of a folder of sessions
        "@DATA@": "shop-" + hashlib.sha256(f"{root}/work/shop".encode()).hexdigest()[:6],
        "@GUILD@": str(desk.discord.guild_id),
        "@OWNER@": str(desk.discord.owner.id),
        "@BOT@": str(desk.discord.bot.id),
    }
