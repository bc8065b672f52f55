"""Finds lines that read like rules in the files that agents are told things in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from relay.host import HostError
from router import grammar
from router.calls import Call
from router.core import Core
from router.notices import Notice
from router.records import Binding
from router.rules import drafts, wishes
from router.rules.library import Library
from router.rules.notices import PluginsIdle, RuleList, RuleNote, Shown
from router.rules.store import Draft, Drafts

PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "SOUL.md", "MEMORY.md")
MAX_FILE, MAX_FILES, MAX_LINE, MOST_DRAFTS = 1024 * 1024, 500, 300, 30
_BAN = re.compile(
    r"禁止|严禁|嚴禁|不得|不要|不许|不許|不准|绝不|絕不|\b(never|must not|do not|don['’]t)\b", re.I
)
_DUTY = re.compile(r"必须|必須|务必|務必|铁则|鐵則|铁律|鐵律|\b(must|always)\b", re.I)
_LEAD = re.compile(r"^(?:[\s>*+-]|\d+[.)、]|\[[ x]\])+")
_CODE = re.compile(r"^\s*```.*?^\s*```", re.S | re.M)


def rule_like(text: str) -> Iterator[tuple[str, str]]:
    """Each such line, after its type."""
    for line in _CODE.sub("", text).splitlines():
        said = _LEAD.sub("", line).replace("**", "").strip()
        is_sentence = (
            4 <= len(said) <= MAX_LINE and not said.startswith("#") and said[-1] not in ":："
        )
        if is_sentence and (_BAN.search(grammar.fold(said)) or _DUTY.search(grammar.fold(said))):
            yield "ban" if _BAN.search(grammar.fold(said)) else "gap", said


async def on_command(library: Library, call: Call) -> None:
    async with call.core.store.transaction() as tx:
        bindings = [b for b in await tx.bindings.all() if b.project == call.project][:1]
    notices = await _scan(library, call.core, bindings, with_shared=True)
    async with call.settle() as tx:
        for notice in notices or [RuleNote("nothing_found")]:
            await tx.outbox.add(call.message.place, notice)


async def weekly(library: Library, core: Core) -> None:
    async with core.store.transaction() as tx:
        bindings = {binding.project: binding for binding in await tx.bindings.all()}
    for number, binding in enumerate(bindings.values()):
        notices = await _scan(library, core, [binding], with_shared=number == 0)
        async with core.store.transaction() as tx:
            for notice in notices:
                await tx.outbox.add(binding.id, notice)


async def _scan(
    library: Library, core: Core, bindings: list[Binding], *, with_shared: bool
) -> list[Notice]:
    sources = [("", str(path), data) for path, data in _shared_files(core)] if with_shared else []
    for binding in bindings:
        async with core.store.transaction() as tx:
            workspace = (await tx.lanes.get(binding.chat)).workspace
        for name in PROJECT_FILES:
            with suppress(HostError):
                sources.append(
                    (binding.project, name, await core.host.get_file(workspace, name, MAX_FILE))
                )
    library.refresh()
    found: list[Shown] = []
    async with core.store.transaction() as tx:
        # What the user has dropped once is not offered again.
        seen = {
            (d.rule.front.project, grammar.key(d.rule.text)) for d in await Drafts(tx).scanned()
        }
        for project, source, data in sources:
            for kind, text in rule_like(data.decode("utf-8-sig", errors="replace")):
                if (key := (project, grammar.key(text))) in seen or len(found) >= MOST_DRAFTS:
                    continue
                seen.add(key)
                match = wishes.matcher_in(text) if kind == "ban" else ""
                rule = drafts.new_rule(
                    kind, text, tx.now, match=match, project=project, source=source
                )
                if not library.conflict(rule):
                    draft = await Drafts(tx).put(Draft("scan", kind, "", rule.dumped()))
                    found.append(Shown.of(rule, tx.now, draft.name))
    notices: list[Notice] = [RuleList("scan", tuple(found))] if found else []
    wanted = {name.partition("@")[0] for name in core.settings.claude.required_plugins}
    if with_shared and wanted and (idle := wanted & set(await core.host.disabled_plugins())):
        notices.append(PluginsIdle(tuple(sorted(idle))))
    return notices


def _shared_files(core: Core) -> Iterator[tuple[Path, bytes]]:
    for place in (core.settings.state_dir / "memories", *core.settings.rules.scan):
        for path in islice([place] if place.is_file() else place.rglob("*.md"), MAX_FILES):
            with suppress(OSError), path.open("rb") as file:
                yield path, file.read(MAX_FILE)
