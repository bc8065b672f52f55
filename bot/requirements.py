"""Refuses a machine whose SQLite or git is too old, before a request can fail on it."""

from __future__ import annotations

import os
import re
from subprocess import CalledProcessError

import anyio

from bot.config import Config
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from relay.processes.spawn import scrubbed
from router.api import is_sqlite_usable, sqlite_version

OLDEST_GIT = (2, 29)  # for `fetch --no-write-fetch-head`


async def check(config: Config) -> None:
    """Raise `UserError` for an old SQLite or git. Without git, plain folders still work."""
    translate = Catalogue(config)
    if not is_sqlite_usable():
        raise UserError(translate("doctor.old_sqlite", found=sqlite_version()))
    if is_old_git(found := await git_version(config)):
        raise UserError(translate("doctor.old_git", found=found))


async def git_version(config: Config) -> str:
    """What `git --version` prints. Empty if git does not run."""
    env = scrubbed(os.environ, config.withheld)
    try:
        done = await anyio.run_process(["git", "--version"], env=env)
    except (OSError, CalledProcessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def is_old_git(version: str) -> bool:
    found = re.search(r"(\d+)\.(\d+)", version)
    return found is not None and (int(found[1]), int(found[2])) < OLDEST_GIT
