"""Counts the processes that outlive the bot.

On Linux, `World` adopts every process whose parent has gone. So this also sees those that had left
the bot's tree before the kill, and those inside a sandbox's own process namespace.
"""

import asyncio
from collections import Counter
from contextlib import suppress

import psutil

from tests.rig import until

GRACE = 20  # seconds
REPORTED = ("claude", "bwrap", "socat")


class Orphans:
    """Make it before the bot starts."""

    def __init__(self):
        self._spared = set(psutil.Process().children(recursive=True))
        self._watches, self._found = [], set()
        self.followed = Counter()  # to show that the count has seen these programs

    def living(self):
        """By process, the name of each that has started since."""
        names = {}
        for process in set(psutil.Process().children(recursive=True)) - self._spared:
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    names[process] = process.name()
        return names

    def working_in(self, folders, program):
        """The processes of this program whose directory's name ends as one of `folders` does."""
        found = set()
        for process, name in self.living().items():
            with suppress(psutil.Error):
                if name == program and process.cwd().endswith(folders):
                    found.add(process)
        return found

    def follow(self, before):
        """Call once the bot is dead, and before the next starts. `before` is an earlier `living`.

        Returns a task that ends when they have all gone, or have been counted.
        """
        left = before | self.living()
        self.followed.update(f"{name} followed" for name in left.values() if name in REPORTED)
        self._watches.append(watch := asyncio.create_task(self._watch(left)))
        return watch

    async def at_end(self):
        """Call once the bot has stopped for the last time."""
        await asyncio.gather(*self._watches)
        self._note(self.living())
        return self._found

    async def _watch(self, left):
        with suppress(TimeoutError):
            await until(lambda: not any(map(_is_alive, left)), GRACE)
        self._note({process: name for process, name in left.items() if _is_alive(process)})

    def _note(self, names):
        self._found |= {f"{name} {process.pid}" for process, name in names.items()}


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
