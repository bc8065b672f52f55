"""The log: one JSON object to a line, in rotating private files, with secrets masked."""

from __future__ import annotations

import json
import logging
import os
from datetime import UTC, datetime
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from relay.masking import Mask
from router.api import storage_errors, subject

FILE_SIZE, OLD_FILES = 5 * 1024 * 1024, 4


def start(state_dir: Path, mask: Mask, *, echo: bool) -> None:
    """With `echo`, warnings and connection changes also go to standard error."""
    with storage_errors(state_dir):
        file = _PrivateFileHandler(
            state_dir / "router.log", maxBytes=FILE_SIZE, backupCount=OLD_FILES
        )
    file.setFormatter(_JsonFormatter(mask))
    screen = logging.StreamHandler()
    screen.setFormatter(_ConsoleFormatter(mask))
    screen.addFilter(lambda line: line.levelno > logging.INFO or line.name.startswith("bot."))
    handlers: list[logging.Handler] = [file, screen] if echo else [file]
    logging.basicConfig(level=logging.INFO, handlers=handlers, force=True)
    logging.raiseExceptions = False  # a full disk is reported by the store, with the fix
    # Its warnings are about voice support, which is never used.
    logging.getLogger("discord.client").setLevel(logging.ERROR)


class _PrivateFileHandler(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        return os.fdopen(os.open(self.baseFilename, flags, 0o600), "a", encoding="utf-8")


class _JsonFormatter(logging.Formatter):
    def __init__(self, mask: Mask) -> None:
        super().__init__()
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "from": record.name,
            **subject.get(),
            "text": self._mask(super().format(record)),
        }
        return json.dumps(line, ensure_ascii=False)


class _ConsoleFormatter(logging.Formatter):
    def __init__(self, mask: Mask) -> None:
        super().__init__()
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        """Leaves out the traceback, which the log file has."""
        return self._mask(f"{self.formatTime(record, '%H:%M:%S')} {record.getMessage()}")
