"""`hermes-router rules import PATH`: imports a Canon library, whether or not the bot runs."""

from __future__ import annotations

import sys
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

from bot import config
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from bot.render.features.rules import described
from router.api import grammar, storage_errors
from router.features.rules.importing import canon, offline
from router.features.rules.notices import RuleView
from router.features.rules.rule import Rule


async def main(arguments: Namespace) -> int:
    settings = config.load(config.locate(arguments.config))
    translate, entries = Catalogue(settings), _entries(Path(arguments.path).expanduser())
    resolve = partial(_ask_about_conflict, translate, arguments.on_conflict)
    with storage_errors(settings.state_dir):
        settings.state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        result = offline.import_library(settings.state_dir, entries, resolve)
    print(translate("RulesImported", **vars(result.notice) | {"conflicts": 0}))
    for file, detail in result.broken.items():
        print(translate("rule.broken", file=file, detail=detail), file=sys.stderr)
    if result.conflicts:
        print(translate("rule.unsettled", count=len(result.conflicts)), file=sys.stderr)
    return 1 if result.broken or result.conflicts else 0


def _entries(path: Path) -> list[canon.ArchiveEntry]:
    try:
        entries = (
            list(canon.read_folder(path)) if path.is_dir() else canon.read_zip(path.read_bytes())
        )
    except OSError as error:
        raise UserError(
            f"{path}: {error.strerror}. Name a folder or a ZIP file of rules."
        ) from None
    except canon.BadArchiveError as error:
        raise UserError(f"{path}: {error}. Nothing was imported.") from None
    if not entries:
        raise UserError(f"{path} has no ban/, gap/ or lazy/ folder with .md files.")
    return entries


def _ask_about_conflict(
    translate: Catalogue, answer: str | None, new: Rule, old: Rule, choices: list[str]
) -> str | None:
    """Use `--on-conflict` if it is among `choices`, or else ask. None at the end of input."""
    if answer not in choices:
        new_text, old_text = (described(RuleView.of(r, time.time()), translate) for r in (new, old))
        print(translate("RuleOffered.conflict", new=new_text, old=old_text))
    while answer not in choices:
        print(" / ".join(choices), end="? ", flush=True)
        if not (line := sys.stdin.readline()):
            return None
        answer = grammar.key(line)
    return answer
