"""Renders the user's own Hindsight bank, and why a server cannot be used."""

from __future__ import annotations

from collections.abc import Iterable

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, filled, lay_out
from router.features.memory.hindsight import notices


@lay_out.register
def _listed(notice: notices.BankListed, translate: Catalogue) -> RenderedMessage:
    rows = "\n".join(
        translate("hindsight.entry" if entry.active else "hindsight.entry_off", **vars(entry))
        for entry in notice.entries
    )
    return RenderedMessage(filled(notice, translate, rows=rows or translate("hindsight.none")))


@lay_out.register
def _failed(notice: notices.BankFailed, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(filled(notice, translate, cause=explain(notice.problem, translate)))


def explain(problem: notices.ServerProblem, translate: Catalogue) -> str:
    return translate(f"hindsight.cause.{problem.cause}", detail=problem.detail)


def with_sources(records: str, sources: Iterable[notices.BankSource], translate: Catalogue) -> str:
    """The lines of the project's records, and under them the bank's own sources."""
    lines = [
        translate(
            f"hindsight.source.{source.kind}",
            id=source.id[:8],
            text=f"{source.day} {source.text}".strip(),
        )
        for source in sources
    ]
    return "\n".join([records, *lines]).strip()
