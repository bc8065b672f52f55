"""The layout of a voice note's transcript."""

from __future__ import annotations

from dataclasses import replace

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import MAX_FORM, RenderedMessage, controls, lay_out
from router.api import voice_notices


@lay_out.register
def _transcript(notice: voice_notices.Transcript, translate: Catalogue) -> RenderedMessage:
    buttons = []
    for control in controls(notice, translate):
        if control.action.verb == voice_notices.SEND:
            buttons.append(replace(control, tone="main"))
        elif control.action.verb != voice_notices.EDIT:
            buttons.append(control)
        elif markdown.width(notice.text) <= MAX_FORM:
            buttons.append(replace(control, form=True))
    text = translate("Transcript.text", text=notice.text)
    return RenderedMessage(text, translate(f"Transcript.{notice.why}"), tuple(buttons))
