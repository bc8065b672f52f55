"""The workbench's front page."""

from __future__ import annotations

from aiohttp import web

from bot.render import markdown
from bot.render.catalogue import Catalogue, Markup
from bot.render.features.proposals import evidence, remedy
from bot.web import dashboard, trends
from bot.web.view import View
from router.features.delivery.review import CODEX
from router.features.proposals.proposal import Proposal

WAITING_SHOWN = 100


async def page(view: View) -> web.Response:
    found = await dashboard.read(view.site)
    return view.render(
        "home.html",
        health=found.health,
        agenda=found.agenda,
        overview=found.overview,
        waiting_shown=WAITING_SHOWN,
        codex=CODEX,
        cards=[trends.card(view, indicator) for indicator in found.indicators],
        proposals=[(one, _description(view, one)) for one in found.proposals],
    )


def _description(view: View, proposal: Proposal) -> str:
    """The evidence and the change, as the Markdown that the chat shows."""
    translate = Catalogue(view.translate.settings, Markup(markdown.plain))
    # A blank line ends a quotation, which would otherwise take in the line after it.
    lines = f"{evidence(proposal, translate)}\n{remedy(proposal, translate)}".splitlines()
    return "\n\n".join(lines)
