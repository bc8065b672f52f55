"""The layouts of the new project's card, the menu of terminal sessions, and a copy's report."""

from __future__ import annotations

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import Control, RenderedMessage, controls, filled, lay_out, menu
from router.api import CopyEnded, NewProjectAsked, SessionMenu


@lay_out.register
def _asked(notice: NewProjectAsked, translate: Catalogue) -> RenderedMessage:
    footer = translate(f"starting.{notice.state}")
    return RenderedMessage(filled(notice, translate), footer, controls(notice, translate))


@lay_out.register
def _sessions(notice: SessionMenu, translate: Catalogue) -> RenderedMessage:
    if not notice.sessions:
        return RenderedMessage(translate("starting.no_sessions"))
    rows, items = [], []
    for session, action in zip(notice.sessions, notice.actions, strict=True):
        command, words = f"resume:{session.id[:8]}", session.first_words
        rows.append(
            translate("starting.session", command=command, used_at=session.used_at, words=words)
        )
        items.append(Control(words, action))
    text = filled(notice, translate, rows="\n".join(rows))
    return RenderedMessage(text, controls=(menu(translate("starting.choose"), items),))


@lay_out.register
def _copy_ended(notice: CopyEnded, translate: Catalogue) -> RenderedMessage:
    files = " ".join(map(markdown.code, notice.files))
    rebase = notice.branch and f"!base {notice.branch}"
    text = filled(notice, translate, count=str(notice.count), files=files, rebase=rebase)
    return RenderedMessage(text, controls=controls(notice, translate))
