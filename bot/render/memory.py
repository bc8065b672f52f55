"""The layouts of memory, searches and reflections."""

from __future__ import annotations

from collections.abc import Iterable

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.pages import Page, filled, lay_out
from router.features.memory import files, notices


@lay_out.register
def _shown(notice: notices.MemoryShown, say: Catalogue) -> Page:
    rows = []
    for page in notice.pages:
        rows.append(_level(page, say))
        mark = page.book[0].lower()
        rows += (
            say("memory.entry", id=f"{mark}{n}", text=e) for n, e in enumerate(page.entries, 1)
        )
    is_nearly_full = any(page.is_nearly_full for page in notice.pages)
    return Page(
        filled(notice, say, rows="\n".join(rows)), say("memory.nearly_full") * is_nearly_full
    )


@lay_out.register
def _changed(notice: notices.MemoryChanged, say: Catalogue) -> Page:
    return Page(filled(notice, say), say("memory.nearly_full") if notice.is_nearly_full else "")


@lay_out.register
def _versions(notice: notices.MemoryVersions, say: Catalogue) -> Page:
    rows = (
        say(
            "memory.version",
            **vars(v) | {"why": say(f"memory.by.{v.why}")},
            count=len(files.entries(v.text)),
        )
        for v in notice.versions
    )
    oldest = min((version.id for version in notice.versions), default=1)
    return Page(filled(notice, say, rows="\n".join(rows), oldest=oldest if oldest > 1 else None))


@lay_out.register
def _governed(notice: notices.Governed, say: Catalogue) -> Page:
    removed = "\n".join(say("memory.removed", text=text) for text in notice.removed)
    levels = "\n".join(_level(page, say) for page in notice.nearly_full)
    return Page(
        filled(notice, say, removed=removed, levels=levels),
        say("memory.nearly_full") if levels else "",
    )


@lay_out.register
def _note(notice: notices.MemoryNote, say: Catalogue) -> Page:
    return Page(filled(notice, say), say("memory.backend_down") * notice.backend_down)


@lay_out.register
def _found(notice: notices.Found, say: Catalogue) -> Page:
    rows = _records(notice.records, "memory.record", say)
    return Page(filled(notice, say, rows=rows), say("memory.backend_down") * notice.backend_down)


@lay_out.register
def _reflected(notice: notices.Reflected, say: Catalogue) -> Page:
    sections = (
        "\n".join([say(f"memory.weekly.{name}"), *(f"- {item}" for item in items)])
        for name, items in notice.sections.items()
        if items
    )
    text = "\n".join([markdown.readable_tables(notice.text), *sections]).strip()
    sources = _records(notice.sources, "memory.source", say)
    footer = say("memory.backend_down") * notice.backend_down
    return Page(filled(notice, say, text=text, sources=sources), footer)


@lay_out.register
def _directives(notice: notices.DirectiveList, say: Catalogue) -> Page:
    rows = (
        say(f"memory.directive_{'on' if d.active else 'off'}", **vars(d)) for d in notice.directives
    )
    return Page(filled(notice, say, rows="\n".join(rows)))


@lay_out.register
def _models(notice: notices.ModelList, say: Catalogue) -> Page:
    rows = (
        say("memory.model", **vars(m) | {"state": say(f"memory.{m.state}")}) for m in notice.models
    )
    return Page(filled(notice, say, rows="\n".join(rows)))


def _level(page: notices.Page, say: Catalogue) -> str:
    return say("memory.level", **vars(page), percent=page.percent)


def _records(records: Iterable[notices.Record], key: str, say: Catalogue) -> str:
    return "\n".join(say(key, **vars(r) | {"kind": say(f"memory.kind.{r.kind}")}) for r in records)
