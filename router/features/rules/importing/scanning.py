"""Finds what reads like a rule in CLAUDE.md and similar files, and offers it as a draft."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import anyio

from relay.host import HostError
from relay.host.errors import HostAwayError, TooLargeError
from router.api import AppContext, MessageContext, Notice, Transaction, grammar
from router.features.rules import drafts
from router.features.rules.importing import blocks
from router.features.rules.library import Library
from router.features.rules.notices import (
    FileNotScanned,
    PluginsIdle,
    RuleList,
    RuleNote,
    RuleView,
)
from router.features.rules.rule import Rule
from router.features.rules.store import Draft, Drafts

PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "SOUL.md", "MEMORY.md")
MAX_FILE, MAX_FILES, MAX_DRAFTS = 1024 * 1024, 500, 30
MAX_NAMED = 5  # of the files that cannot be read


@dataclass(frozen=True)
class InstructionFile:
    project: str  # empty for every project
    name: str
    statements: list[blocks.Statement]


Reading = InstructionFile | FileNotScanned


async def on_command(library: Library, ctx: MessageContext) -> None:
    app, binding = ctx.app, ctx.binding
    sources = await _shared_files(app)
    if lane := ctx.found_lane.id if ctx.found_lane else binding and binding.chat:
        sources += await _project_files(app, lane)
    disabled = await _disabled_plugins(app)
    async with ctx.mark_handled() as tx:
        notices = [*await _make_drafts(tx, library, sources), *_unread(sources), *disabled]
        for notice in notices or [RuleNote("nothing_found")]:
            await tx.outbox.add(ctx.message.place, notice)


async def weekly(library: Library, app: AppContext) -> None:
    """Scan every project. Findings in shared files go to the first project's channel."""
    async with app.store.transaction() as tx:
        bindings = {binding.project: binding for binding in await tx.bindings.all()}
    for number, binding in enumerate(bindings.values()):
        is_first = number == 0
        sources = await _shared_files(app) if is_first else []
        sources += await _project_files(app, binding.chat)
        disabled = await _disabled_plugins(app) if is_first else []
        async with app.store.transaction() as tx:
            for notice in (*await _make_drafts(tx, library, sources), *disabled):
                await tx.outbox.add(binding.id, notice)
            for unread in _unread(sources):
                mark = f"rules.not_scanned:{binding.project}:{unread.file}:{unread.why}"
                if unread.why != "away" and await tx.marks.set_once(mark):
                    await tx.outbox.add(binding.id, unread)


async def _make_drafts(tx: Transaction, library: Library, sources: list[Reading]) -> list[Notice]:
    library.refresh()
    found: list[RuleView] = []
    # What the user has dropped once is not offered again.
    known = [*library.rules.values(), *(draft.rule for draft in await Drafts(tx).scanned())]
    seen = {(rule.front_matter.project, grammar.key(rule.text)) for rule in known}
    for file in (source for source in sources if isinstance(source, InstructionFile)):
        for statement in file.statements:
            key = grammar.key(statement.text)
            if seen & {(file.project, key), ("", key)}:
                continue
            seen.add((file.project, key))
            fields = {"match": statement.match, "project": file.project, "source": file.name}
            rule = drafts.new_rule(statement.kind, statement.text, tx.now, **fields)
            if _is_enforced_already(library, rule):
                continue
            if len(found) == MAX_DRAFTS:
                return [RuleList("scan", tuple(found)), RuleNote("more_to_scan")]
            draft = await Drafts(tx).put(Draft.of("scan", rule))
            found.append(RuleView.of(rule, tx.now, draft.name))
    return [RuleList("scan", tuple(found))] if found else []


def _is_enforced_already(library: Library, rule: Rule) -> bool:
    """A merely similar text may say the opposite, so only the same matcher counts."""
    old = None if rule.is_advisory else library.conflict(rule)
    return old is not None and (old.folder, old.matcher) == (rule.folder, rule.matcher)


def _unread(sources: list[Reading]) -> list[FileNotScanned]:
    return [source for source in sources if isinstance(source, FileNotScanned)][:MAX_NAMED]


async def _disabled_plugins(app: AppContext) -> list[Notice]:
    wanted = {name.partition("@")[0] for name in app.settings.claude.required_plugins}
    with suppress(HostError):  # a `claude` that cannot start is reported by the next run
        if wanted and (disabled := wanted & set(await app.host.disabled_plugins())):
            command = f"{await app.host.claude_command()} plugin enable"
            return [PluginsIdle(tuple(sorted(disabled)), command)]
    return []


async def _project_files(app: AppContext, lane_id: int) -> list[Reading]:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.get(lane_id)
    # The user's own checkout: an iteration's worktree may be behind it, or gone.
    checkout = replace(lane.workspace, workdir=lane.workspace.project)
    host = app.host_of(lane.project, wait=False)
    found: list[Reading] = []
    for name in PROJECT_FILES:
        try:
            data = await host.get_file(checkout, name, MAX_FILE)
        except HostAwayError:
            return [*found, FileNotScanned("away", name)]
        except TooLargeError:
            found.append(FileNotScanned("too_large", name))
        except HostError:  # most projects have only one of these files
            continue
        else:
            found.append(await _read(lane.project, name, data))
    return found


async def _shared_files(app: AppContext) -> list[Reading]:
    found: list[Reading] = []
    for place in (app.settings.state_dir / "memories", *app.settings.rules.scan):
        for path in islice([place] if place.is_file() else place.rglob("*.md"), MAX_FILES):
            try:
                with path.open("rb") as file:
                    data = file.read(MAX_FILE + 1)
            except OSError:
                found.append(FileNotScanned("unreadable", str(path)))
            else:
                found.append(await _read("", str(path), data))
    return found


async def _read(project: str, name: str, data: bytes) -> Reading:
    if len(data) > MAX_FILE:
        return FileNotScanned("too_large", name)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return FileNotScanned("not_utf8", name)
    if "\0" in text:  # UTF-16 with no byte order mark
        return FileNotScanned("not_utf8", name)
    return InstructionFile(project, name, await anyio.to_thread.run_sync(blocks.statements, text))
