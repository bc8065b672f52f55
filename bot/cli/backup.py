"""`hermes-router backup`: the database and the user's files in one new file."""

from __future__ import annotations

import os
import re
import shlex
import time
from argparse import Namespace
from pathlib import Path

import anyio

from bot import config, key_file
from bot.errors import UserError
from bot.web.access import AccessKey
from router.api import backups, schema


async def main(arguments: Namespace) -> int:
    settings = config.load(config.locate(arguments.config))
    database, usual = settings.database, settings.state_dir / "backups"
    with schema.storage_errors(database):
        if not database.exists():
            raise UserError(f"{database} does not exist. Check `state_dir`, or run the bot first.")
        if not arguments.target:
            usual.mkdir(mode=0o700, exist_ok=True)
        if (target := Path(arguments.target or usual).absolute()).is_dir():
            target /= f"router-{settings.local(time.time()):%Y%m%d-%H%M%S}.db"
        _require_free(target, database)
        secrets = _secrets(settings)
    await anyio.to_thread.run_sync(backups.create, database, target, secrets)
    print(target)
    return 0


def _secrets(settings: config.Config) -> list[str]:
    """The values to keep out of the backup, including those that only the service's file has."""
    file, from_shell = key_file.file_in(settings.state_dir), settings.secrets
    try:
        words = shlex.split(file.read_text("utf-8-sig"), comments=True) if file.exists() else []
    except ValueError as error:
        raise UserError(f"{file}: {error}. Write each line as NAME='value', in UTF-8.") from None
    variables = {
        name: value for name, _, value in (word.partition("=") for word in words) if name and value
    }
    os.environ.update(variables)
    own = [value for name, value in variables.items() if re.search("TOKEN|KEY|SECRET", name)]
    if key := AccessKey.load(settings.state_dir):
        own.append(key.text)
    return [*from_shell, *settings.secrets, *(v for v in own if len(v) >= config.SHORTEST_SECRET)]


def _require_free(target: Path, database: Path) -> None:
    """Raise `UserError` unless `target` can be created without overwriting anything."""
    # SQLite's side files come and go, so their names are taken even while they are absent.
    live = [f"{database.resolve()}{side}" for side in ("", "-wal", "-shm", "-journal")]
    if str(target.resolve()) in live:
        raise UserError(f"{target} is part of the live database. Name another file.")
    if os.path.lexists(target):
        raise UserError(f"{target} exists already. Name another file, or remove that one.")
    if not target.parent.is_dir():
        raise UserError(f"{target.parent} is not a directory. Make it, or name another file.")
