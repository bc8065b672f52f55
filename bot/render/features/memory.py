"""Renders the notices of the memory feature: its files, searches and reflections."""

from __future__ import annotations

from collections.abc import Iterable

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.features import hindsight
from bot.render.messages import RenderedMessage, filled, lay_out
from router.features.memory import files, notices


@lay_out.register
def _shown(notice: notices.MemoryShown, translate: Catalogue) -> RenderedMessage:
    rows = []
    for contents in notice.pages:
        rows.append(_usage(contents, translate))
        letter = contents.file[0].lower()
        rows += (
            translate("memory.entry", id=f"{letter}{n}", text=e)
            for n, e in enumerate(contents.entries, 1)
        )
    is_nearly_full = any(contents.is_nearly_full for contents in notice.pages)
    return RenderedMessage(
        filled(notice, translate, rows="\n".join(rows)),
        translate("memory.nearly_full") if is_nearly_full else "",
    )


@lay_out.register
def _changed(notice: notices.MemoryChanged, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(
        filled(notice, translate), translate("memory.nearly_full") if notice.is_nearly_full else ""
    )


@lay_out.register
def _versions(notice: notices.MemoryVersions, translate: Catalogue) -> RenderedMessage:
    rows = (
        translate(
            "memory.version",
            **vars(v) | {"why": translate(f"memory.by.{v.why}")},
            count=len(files.split_entries(v.text)),
        )
        for v in notice.versions
    )
    oldest = min((version.id for version in notice.versions), default=1)
    return RenderedMessage(
        filled(notice, translate, rows="\n".join(rows), oldest=oldest if oldest > 1 else None)
    )


@lay_out.register
def _governed(notice: notices.Governed, translate: Catalogue) -> RenderedMessage:
    removed = "\n".join(translate("memory.removed", text=text) for text in notice.removed)
    levels = "\n".join(_usage(contents, translate) for contents in notice.nearly_full)
    return RenderedMessage(
        filled(notice, translate, removed=removed, levels=levels),
        translate("memory.nearly_full") if levels else "",
    )


@lay_out.register
def _note(notice: notices.MemoryNote, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(filled(notice, translate), _fallback_note(notice, translate))


@lay_out.register
def _found(notice: notices.Found, translate: Catalogue) -> RenderedMessage:
    rows = _records(notice.records, "memory.record", translate)
    rows = hindsight.with_sources(rows, notice.bank_sources, translate)
    return RenderedMessage(filled(notice, translate, rows=rows), _fallback_note(notice, translate))


@lay_out.register
def _reflected(notice: notices.Reflected, translate: Catalogue) -> RenderedMessage:
    sections = (
        "\n".join([translate(f"memory.weekly.{name}"), *(f"- {item}" for item in items)])
        for name, items in notice.sections.items()
        if items
    )
    text = "\n".join([markdown.readable_tables(notice.text), *sections]).strip()
    sources = _records(notice.sources, "memory.source", translate)
    sources = hindsight.with_sources(sources, notice.bank_sources, translate)
    sources = f"{sources}\n{_coverage(notice, translate)}".strip()
    footer = _fallback_note(notice, translate)
    return RenderedMessage(filled(notice, translate, text=text, sources=sources), footer)


@lay_out.register
def _directives(notice: notices.DirectiveList, translate: Catalogue) -> RenderedMessage:
    rows = (
        translate(f"memory.directive_{'on' if d.active else 'off'}", **vars(d))
        + ("" if d.project else translate("memory.global"))
        for d in notice.directives
    )
    return RenderedMessage(filled(notice, translate, rows="\n".join(rows)))


@lay_out.register
def _models(notice: notices.ModelList, translate: Catalogue) -> RenderedMessage:
    rows = (
        translate("memory.model", **vars(m) | {"state": translate(f"memory.{m.state}")})
        for m in notice.models
    )
    return RenderedMessage(filled(notice, translate, rows="\n".join(rows)))


def _fallback_note(
    notice: notices.MemoryNote | notices.Found | notices.Reflected, translate: Catalogue
) -> str:
    if not notice.backend_down:
        return ""
    cause = hindsight.explain(notice.problem, translate) if notice.problem else ""
    return f"{translate('memory.backend_down')} {cause}".strip()


def _coverage(notice: notices.Reflected, translate: Catalogue) -> str:
    """What the reflection left out. A week's summary also says when that is nothing."""
    if (coverage := notice.coverage) is None:
        return ""
    if coverage.read >= coverage.total:
        return translate("memory.read.all", **vars(coverage)) if notice.sections else ""
    return translate(f"memory.read.{'latest' if coverage.since else 'best'}", **vars(coverage))


def _usage(contents: notices.FileContents, translate: Catalogue) -> str:
    return translate("memory.level", **vars(contents), percent=contents.percent)


def _records(records: Iterable[notices.HistoryRecord], key: str, translate: Catalogue) -> str:
    return "\n".join(
        translate(key, **vars(r) | {"kind": translate(f"memory.kind.{r.kind}")}) for r in records
    )
