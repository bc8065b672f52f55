"""Notices an edit of the config file or the key file, reads it, and passes the result on."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio

from bot import config, key_file
from bot.config import Config
from bot.errors import UserError
from bot.reloading import changes
from relay.masking import LearningMask
from router.api import Notice, setting_notices

log = logging.getLogger(__name__)

POLL_EVERY = 1  # seconds
PATIENCE = 3  # polls to wait for a file that is broken or cut short: it may be half written

# Gets the config in force, and what the user should be told.
ConfigListener = Callable[[Config, Notice | None], Awaitable[None]]


class ConfigWatcher:
    """Polls, since that alone works for a save by rename, a symlink and a network disk alike."""

    def __init__(self, file: Path | None, running: Config, mask: LearningMask) -> None:
        self.file, self.running = file, running
        self.withheld = running.withheld  # with those of keys that wait for a restart
        self.listeners: list[ConfigListener] = []
        self.mask = mask
        # The file as it was when it was last valid.
        self._written, self._content = running, _content(file) if file else b""
        self._stored_keys = key_file.assignments(running.state_dir)
        self._stamp: object = None
        self._same_for = 0  # polls
        self._is_handled = False
        self._reported = ""  # the cause, while the file is broken

    async def serve(self) -> None:
        while self.file:
            await anyio.sleep(POLL_EVERY)
            try:
                await self.poll()
            except Exception:
                log.exception("The edited config could not be put in force.")

    async def poll(self) -> None:
        """Read the files once they have changed and then stayed the same for one poll."""
        assert self.file
        stamp = _stamp(self.file), _stamp(key_file.file_in(self.running.state_dir))
        if stamp != self._stamp:
            self._stamp, self._same_for, self._is_handled = stamp, 0, False
            return
        self._same_for += 1
        if not self._is_handled:
            self._is_handled = True
            await self._reload(self.file, may_wait=self._same_for < PATIENCE)

    async def _reload(self, file: Path, *, may_wait: bool) -> None:
        try:
            edited, content = config.validated(file), _content(file)
            if may_wait and content != self._content and self._content.startswith(content):
                self._is_handled = False  # the start of a file is often valid by itself
                return
            if self.running.discord.token and not edited.discord.token:
                raise UserError(f"{file}: discord.token is missing. Put it back.")
            if self._content and not content:
                raise UserError(f"{file} is empty. Put its settings back.")
            state_dir = self.running.state_dir
            renewed = key_file.reload(state_dir, edited.key_variables, self._stored_keys)
        except UserError as error:
            if may_wait:
                self._is_handled = False
            else:
                await self._report(str(error))
        else:
            self._content, self._stored_keys = content, key_file.assignments(state_dir)
            await self._accept(edited, renewed)

    async def _report(self, cause: str) -> None:
        if cause != self._reported:
            log.warning("The config is not reloaded. %s", cause)
            await self._tell(setting_notices.ConfigBroken(self.mask(cause)))
            self._reported = cause

    async def _accept(self, edited: Config, renewed: list[str]) -> None:
        self.mask.add(edited.secrets)
        self.withheld = tuple(dict.fromkeys((*self.withheld, *edited.withheld)))
        before, self.running = self.running, changes.in_force(self.running, edited)
        applied = (*changes.changed_keys(before, self.running), *renewed)
        waiting = changes.changed_keys(self.running, edited)
        notice = None
        if applied or self._reported or changes.changed_keys(self._written, edited):
            log.info("Config reloaded. Applied: %s. Need a restart: %s.", applied, waiting)
            notice = setting_notices.ConfigReloaded(
                "changed" if applied or waiting else "unchanged", applied, waiting
            )
        await self._tell(notice)
        self._written, self._reported = edited, ""

    async def _tell(self, notice: Notice | None) -> None:
        for listener in self.listeners:
            await listener(self.running, notice)


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes().strip()
    except OSError:
        return b""
