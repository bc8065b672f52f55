"""Kills the bot inside a step, starts it again, and counts the kills that landed."""

import asyncio
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.chaos.orphans import Orphans
from tests.rig import until

SIGNALS = ("SIGKILL", "SIGKILL", "SIGTERM", "SIGKILL to the tree")
HOLD = 0.3  # seconds that a paused script stays paused after the signal


class UnfinishedError(Exception):
    """A step did not end, so the round cannot go on."""


class Killer:
    def __init__(self, user, luck, patience):
        self._user, self._luck, self._patience = user, luck, patience
        self.landed = Counter()  # by step
        self.signals = Counter()
        self.last = "no kill"
        self.orphans = Orphans()

    async def wait(self, step, is_over):
        self._revive()
        try:
            return await until(is_over, self._patience)
        except TimeoutError:
            raise UnfinishedError(step) from None

    async def interrupt(self, step, cue, is_over, *, let_finish=None):
        """Kill the bot at the cue, unless the step is over first. Returns whether it did.

        With `let_finish`, the bot is frozen until that says that the paused script has ended. It
        then dies without having heard of it. The bot stays down until the next wait.
        """
        self._revive()
        how = self._luck.choice(SIGNALS)
        sig = signal.SIGTERM if how == "SIGTERM" else signal.SIGKILL
        is_frozen = let_finish or "tree" in how
        try:
            if not await self._signal_at(step, cue, is_over, signal.SIGSTOP if is_frozen else sig):
                return False
            if let_finish:
                cue.release()
                await until(let_finish, self._patience)
                await asyncio.sleep(1)  # for the script's shell to exit
            if is_frozen:
                self._kill_frozen(sig, with_tree="tree" in how)
            before = self.orphans.living()
            await asyncio.sleep(HOLD)
        finally:
            cue.release()
        self.landed[step] += 1
        self.signals[how] += 1
        self.last = f"{how} in {step}" + (f" at {cue.name}" if hasattr(cue, "name") else "")
        self.last += ", once the script had ended" if let_finish else ""
        await self._until_down(step)
        self.orphans.follow(before)
        return True

    async def stop(self):
        if self._user.bot.running:
            self._user.bot.process.terminate()
            await self._until_down("stopping")

    async def _signal_at(self, step, cue, is_over, sig):
        """Some steps last milliseconds, so a thread of its own watches and sends the signal."""
        is_wanted = True

        def watch():
            while is_wanted:
                if cue.is_due():
                    self._user.bot.process.send_signal(sig)
                    return True
                time.sleep(0.0005)
            return False

        watching = asyncio.create_task(asyncio.to_thread(watch))
        try:
            await self.wait(step, lambda: watching.done() or is_over())
        finally:
            is_wanted = False
            was_sent = await watching
        return was_sent

    def _kill_frozen(self, sig, with_tree):
        bot = self._user.bot
        tree = bot.children() if with_tree else []
        # All are stopped first, or a shell could see its child die and clear up after it.
        for each in (signal.SIGSTOP, signal.SIGKILL):
            for process in tree:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(each)
        bot.process.send_signal(sig)
        bot.process.send_signal(signal.SIGCONT)

    async def _until_down(self, step):
        try:
            await until(lambda: not self._user.bot.running, self._patience)
        except TimeoutError:
            raise UnfinishedError(f"exiting in {step}") from None

    def _revive(self):
        if not self._user.bot.running:
            self._user.bot.launch()
