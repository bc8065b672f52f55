"""`hermes-router backup`: a consistent copy of the database, which replaces no file."""

from __future__ import annotations

import os
import time
from argparse import Namespace
from pathlib import Path

import anyio

from bot import config
from bot.errors import UserError
from router.store import schema


async def main(arguments: Namespace) -> int:
    settings = config.load(config.locate(arguments.config))
    database, usual = settings.database, settings.state_dir / "backups"
    with schema.explained(database):
        if not database.exists():
            raise UserError(f"{database} does not exist. Check `state_dir`, or run the bot first.")
        if not arguments.target:
            usual.mkdir(mode=0o700, exist_ok=True)
        if (target := Path(arguments.target or usual).absolute()).is_dir():
            target /= f"router-{settings.local(time.time()):%Y%m%d-%H%M%S}.db"
        _require_free(target, database)
    await anyio.to_thread.run_sync(schema.copy, database, target)
    print(target)
    return 0


def _require_free(target: Path, database: Path) -> None:
    # SQLite's side files come and go, so their names are taken even while they are absent.
    live = [f"{database.resolve()}{side}" for side in ("", "-wal", "-shm", "-journal")]
    if str(target.resolve()) in live:
        raise UserError(f"{target} is part of the live database. Name another file.")
    if os.path.lexists(target):
        raise UserError(f"{target} exists already. Name another file, or remove that one.")
    if not target.parent.is_dir():
        raise UserError(f"{target.parent} is not a directory. Make it, or name another file.")
