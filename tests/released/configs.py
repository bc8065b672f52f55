"""Writes the release's configs to `config/`: its example, its reference's keys, and `init`'s file.

Run it as `python -m tests.released.configs`, in a clone that has the release's commit.
"""

import asyncio
import re
from pathlib import Path

from tests.released.record import RELEASE, export
from tests.rig import World
from tests.user import UserSetup

CONFIGS = Path(__file__).with_name("config")
# For the keys whose default the reference gives in words.
VALUES = {"name": '"kimi"', "path": '"~/work/shop"', "contract": '"~/contract.md"'}
PRICE = "0.6"


def every_key(reference):
    """Each key of the reference, with the default that it states."""
    keys, provider = [], ["[[providers]]"]
    for key, default in re.findall(r"(?m)^\| `([a-z][\w.]*)` \| (.*?) ?\|", reference):
        name = key.rpartition(".")[2]
        value = default.strip("`") if default.startswith("`") else VALUES.get(name, PRICE)
        if key.startswith("providers."):
            provider.append(f"{name} = {value}")
        else:
            keys.append(f"{key.replace('NAME', 'kimi' if 'prices' in key else 'shop')} = {value}")
    return "\n".join([*keys, "", *provider, ""])


async def main():
    async with World() as world:
        user, release = UserSetup(world), world.root / "release"
        user.program = export(RELEASE, release)
        (world.home / "projects").mkdir()
        answers = f"en\n{user.discord.token}\n~/projects\nacceptEdits\n"
        (await user.shell("init", stdin=answers)).check_returncode()
        written = (world.home / ".config/hermes-router/config.toml").read_text()
        written = written.replace(str(world.home), "/home/me")
        texts = {
            "example.toml": (release / "config.example.toml").read_text(),
            "reference.toml": every_key((release / "docs/configuration.md").read_text()),
            "init.toml": written.replace(user.discord.token, "the-bots-token"),
        }
    CONFIGS.mkdir(exist_ok=True)
    for name, text in texts.items():
        (CONFIGS / name).write_text(text)


if __name__ == "__main__":
    asyncio.run(main())
