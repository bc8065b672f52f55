"""The values that differ from one rig to the next, and what stands for them in `state/`."""

import hashlib
import re
from pathlib import Path

STATE = Path(__file__).with_name("state")


def placeholders(user):
    root = str(user.world.root.resolve())
    return {
        "@ROOT@": root,
        "@ROOT_AS_NAME@": re.sub(r"\W|_", "-", root),  # in the name of a folder of sessions
        "@DATA@": "shop-" + hashlib.sha256(f"{root}/work/shop".encode()).hexdigest()[:6],
        "@GUILD@": str(user.discord.guild_id),
        "@OWNER@": str(user.discord.owner.id),
        "@BOT@": str(user.discord.bot.id),
    }
