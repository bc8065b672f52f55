"""Finds lines that read like rules in CLAUDE.md and similar files, and offers them as drafts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from relay.host import HostError
from router.api import AppContext, MessageContext, Notice, Transaction, grammar
from router.features.rules import drafts, options
from router.features.rules.library import Library
from router.features.rules.notices import PluginsIdle, RuleList, RuleNote, RuleView
from router.features.rules.store import Draft, Drafts

PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "SOUL.md", "MEMORY.md")
MAX_FILE, MAX_FILES, MAX_LINE, MAX_DRAFTS = 1024 * 1024, 500, 300, 30
_REQUIRES = re.compile(r"必须|必須|务必|務必|铁则|鐵則|铁律|鐵律|\b(must|always)\b", re.I)
_LIST_MARKER = re.compile(r"^(?:[\s>*+-]|\d+[.)、]|\[[ x]\])+")
_CODE = re.compile(r"^[ \t]*```.*?^[ \t]*```", re.S | re.M)

InstructionFile = tuple[
    str, str, bytes
]  # a project or "" for all, a file's name, and what it holds


def rule_like(text: str) -> Iterator[tuple[str, str]]:
    """Yield (rule type, sentence) for each line that forbids or requires something."""
    for line in _CODE.sub("", text).splitlines():
        sentence = _LIST_MARKER.sub("", line).replace("**", "").strip()
        if not 4 <= len(sentence) <= MAX_LINE or sentence.startswith("#") or sentence[-1] in ":：":
            continue
        if options.FORBIDS.search(grammar.fold(sentence)):
            yield "ban", sentence
        elif _REQUIRES.search(grammar.fold(sentence)):
            yield "gap", sentence


async def on_command(library: Library, ctx: MessageContext) -> None:
    app, binding = ctx.app, ctx.binding
    sources = _shared_files(app)
    if lane := ctx.found_lane.id if ctx.found_lane else binding and binding.chat:
        sources += await _project_files(app, lane)
    disabled = await _disabled_plugins(app)
    async with ctx.mark_handled() as tx:
        notices = [*await _make_drafts(tx, library, sources), *disabled]
        for notice in notices or [RuleNote("nothing_found")]:
            await tx.outbox.add(ctx.message.place, notice)


async def weekly(library: Library, app: AppContext) -> None:
    """Scan every project. Findings in shared files go to the first project's channel."""
    async with app.store.transaction() as tx:
        bindings = {binding.project: binding for binding in await tx.bindings.all()}
    for number, binding in enumerate(bindings.values()):
        shared, disabled = (
            ([], []) if number else (_shared_files(app), await _disabled_plugins(app))
        )
        sources = shared + await _project_files(app, binding.chat)
        async with app.store.transaction() as tx:
            for notice in (*await _make_drafts(tx, library, sources), *disabled):
                await tx.outbox.add(binding.id, notice)


async def _make_drafts(
    tx: Transaction, library: Library, sources: list[InstructionFile]
) -> list[Notice]:
    library.refresh()
    found: list[RuleView] = []
    # What the user has dropped once is not offered again.
    scanned = (draft.rule for draft in await Drafts(tx).scanned())
    seen = {(rule.front_matter.project, grammar.key(rule.text)) for rule in scanned}
    for project, source, data in sources:
        for kind, text in rule_like(data.decode("utf-8-sig", errors="replace")):
            key = grammar.key(text)
            if seen & {(project, key), ("", key)} or len(found) >= MAX_DRAFTS:
                continue
            seen.add((project, key))
            match = options.pattern_in(text) if kind == "ban" else ""
            rule = drafts.new_rule(kind, text, tx.now, match=match, project=project, source=source)
            if not library.conflict(rule):
                draft = await Drafts(tx).put(Draft.of("scan", rule))
                found.append(RuleView.of(rule, tx.now, draft.name))
    return [RuleList("scan", tuple(found))] if found else []


async def _disabled_plugins(app: AppContext) -> list[Notice]:
    wanted = {name.partition("@")[0] for name in app.settings.claude.required_plugins}
    with suppress(HostError):  # a `claude` that cannot start is reported by the next run
        if wanted and (disabled := wanted & set(await app.host.disabled_plugins())):
            command = f"{await app.host.claude_command()} plugin enable"
            return [PluginsIdle(tuple(sorted(disabled)), command)]
    return []


async def _project_files(app: AppContext, lane_id: int) -> list[InstructionFile]:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.get(lane_id)
    # The user's own checkout: an iteration's worktree may be behind it, or gone.
    checkout = replace(lane.workspace, workdir=lane.workspace.project)
    host, found = app.host_of(lane.project, wait=False), []
    for name in PROJECT_FILES:
        with suppress(HostError):
            found.append((lane.project, name, await host.get_file(checkout, name, MAX_FILE)))
    return found


def _shared_files(app: AppContext) -> list[InstructionFile]:
    found = []
    for place in (app.settings.state_dir / "memories", *app.settings.rules.scan):
        for path in islice([place] if place.is_file() else place.rglob("*.md"), MAX_FILES):
            with suppress(OSError), path.open("rb") as file:
                found.append(("", str(path), file.read(MAX_FILE)))
    return found
