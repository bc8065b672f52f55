"""`hermes-router rules import PATH`: takes in a Canon library, whether or not the bot runs."""

from __future__ import annotations

import sys
import time
from argparse import Namespace
from pathlib import Path

from bot import config
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from bot.render.rules import described
from router.api import explained, grammar
from router.features.rules import drafts, levels
from router.features.rules.importing import canon
from router.features.rules.library import IMMEDIATE, Library
from router.features.rules.notices import RuleView
from router.features.rules.rule import BrokenRuleError, Rule


async def main(arguments: Namespace) -> int:
    settings = config.load(config.locate(arguments.config))
    translate, result = Catalogue(settings), canon.ImportResult()
    entries, library = _entries(Path(arguments.path).expanduser()), Library(settings.state_dir)
    unsettled = 0
    with explained(settings.state_dir):
        settings.state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        library.refresh()
        for entry in entries:
            canon.import_entry(library, entry, result, IMMEDIATE)
        for rule in result.conflicts:
            unsettled += not _settle(library, rule, arguments.on_conflict, translate, result)
        library.write_index()
    print(translate("RulesImported", **vars(result.notice) | {"conflicts": 0}))
    for file, detail in result.broken.items():
        print(translate("rule.broken", file=file, detail=detail), file=sys.stderr)
    if unsettled:
        print(translate("rule.unsettled", count=unsettled), file=sys.stderr)
    return int(bool(result.broken or unsettled))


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


def _settle(
    library: Library,
    rule: Rule,
    answer: str | None,
    translate: Catalogue,
    result: canon.ImportResult,
) -> bool:
    old = library.conflict(rule)
    choices = ["keep", "replace", *["merge"] * bool(old and levels.can_merge(old, rule)), "both"]
    if old and answer not in choices:
        new_text, old_text = (
            described(RuleView.of(one, time.time()), translate) for one in (rule, old)
        )
        print(translate("RuleOffered.conflict", new=new_text, old=old_text))
        while answer not in choices:
            print(" / ".join(choices), end="? ", flush=True)
            if not (line := sys.stdin.readline()):
                return False
            answer = grammar.key(line)
    try:
        made = drafts.apply_choice(
            library, rule, old, drafts.CHOICES[answer] if old and answer else "adopt", IMMEDIATE
        )
        result.added += filter(None, [made])
    except BrokenRuleError as error:
        result.broken[f"{rule.folder}/{rule.stem}.md"] = str(error)
    return True
