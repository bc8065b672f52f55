"""Bare `claude -p`, to compare the bot with."""

import asyncio
import json
import subprocess
import sys
import time

from tests.rig import CLAUDE


class BareSession:
    """The CLI alone, where the bot's newest process runs and with that one's sandbox settings."""

    def __init__(self, user):
        latest = max(user.children("--settings"), key=lambda process: process.create_time())
        arguments = latest.cmdline()
        sandbox = json.loads(arguments[arguments.index("--settings") + 1]).get("sandbox")
        if not sandbox:
            sys.exit("The sandbox does not work here. `hermes-router doctor` says why.")
        self._user, self.directory = user, latest.cwd()
        self._settings, self._resume = json.dumps({"sandbox": sandbox}), ()

    async def say(self, text):
        """Seconds from starting the process until the model has `text`. A later call resumes."""
        user, began = self._user, time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *(CLAUDE, "-p", text, "--output-format=json", "--settings", self._settings),
            *self._resume,
            cwd=self.directory,
            env=user.world.env(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        output, _ = await process.communicate()
        self._resume = (f"--resume={json.loads(output)['session_id']}",)
        return user.agent.heard(text).arrived - began
