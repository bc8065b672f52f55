"""Renders the workbench's front page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web

from bot.render import markdown
from bot.render.features.proposals import evidence
from bot.web import iterations, trends
from bot.web.dashboard import ProviderStatus, read
from bot.web.markup import Child, Html, tag
from bot.web.view import View, badge, facts, row
from router.api import Agenda, AgendaRow, ProjectSummary
from router.features.proposals.proposal import Proposal

WAITING_SHOWN = 30

_TONES = {"here": "good", "away": "out", "wrong_secret": "out", "unknown": "untried"}
_EMPHASIS = re.compile(r"(`+)(.+?)\1|\*\*(.+?)\*\*|(.[^`*]*)", re.S)


async def page(view: View) -> web.Response:
    dashboard = view.mask(await read(view.app, view.started))
    translate, health, overview = view.translate, dashboard.health, dashboard.overview
    total = sum(project.iterations for project in overview.projects)
    show_all = tag(
        "a.more", translate("web.iterations.all", count=total), href=view.url("/iterations")
    )
    listed = [
        iterations.lane_row(
            view, replace(one, state=dashboard.agenda.state_of(one.lane.id) or one.state)
        )
        for one in overview.iterations
    ]
    summary = tag(
        "p.summary",
        badge(health.gateway, translate(f"web.gateway.{health.gateway}")),
        (
            badge(state, f"{n} {translate(f'word.{state}')}")
            for state, n in overview.tasks.items()
            if n
        ),
        badge("warning", translate("web.unsent", count=overview.unsent))
        if overview.unsent
        else None,
    )
    work = (
        _waiting_section(view, dashboard.agenda),
        view.section("iterations", listed, show_all if total > len(listed) else None),
    )
    hosts = [
        row(tag("strong", name), badge(_TONES[state], translate(f"web.hosts.{state}")))
        for name, state in health.hosts.items()
    ]
    connections = (
        view.section("providers", [_provider_row(view, one) for one in health.providers]),
        view.section("hosts", hosts) if hosts else None,
    )
    projects = view.section("projects", [_project_row(view, one) for one in overview.projects])
    return view.page(
        "",
        summary,
        tag("div.columns", tag("div", work), tag("div", connections, projects)),
        view.section(
            "points", [trends.card(view, one) for one in dashboard.indicators], layout="cards"
        ),
        view.section("proposals", [_proposal_row(view, one) for one in dashboard.proposals]),
    )


def _waiting_section(view: View, agenda: Agenda) -> Html:
    rows = [_waiting_row(view, item) for item in agenda.waiting[:WAITING_SHOWN]]
    more = view.translate("web.waiting.more", count=len(agenda.waiting[WAITING_SHOWN:]))
    return view.section("waiting", rows, more and tag("p.more", more))


def _waiting_row(view: View, item: AgendaRow) -> Html:
    state = badge("held" if item.kind == "held" else "waiting", view.translate(f"word.{item.kind}"))
    if item.lane is None:
        title = tag("a", item.text, href="#proposals") if item.kind == "proposal" else item.text
        return row(title, state, facts(view.time(item.since)))
    name = item.name or view.translate("web.chat")
    excerpt = markdown.clip("\n".join(item.text.strip().splitlines()[:4]), 200)
    return row(
        tag("a", name, href=view.url(f"/iterations/{item.lane}")),
        state,
        excerpt and tag("p.text", excerpt),
        facts(item.project, view.time(item.since)),
    )


def _provider_row(view: View, one: ProviderStatus) -> Html:
    label = f"web.trouble.{one.outage}" if one.state == "out" else f"web.provider.{one.state}"
    return row(
        tag("strong", one.name),
        badge(one.state, view.translate(label)),
        one.message and tag("p", markdown.clip(one.message, 200)),
        facts(one.model, view.translate("web.provider.retry", at=one.retry_at)),
    )


def _project_row(view: View, one: ProjectSummary) -> Html:
    return row(
        tag("a", one.name, href=view.url("/iterations", project=one.name)),
        facts(view.translate("web.projects.count", active=str(one.active), count=one.iterations)),
    )


def _proposal_row(view: View, one: Proposal) -> Html:
    change = view.translate(f"remedy.{one.remedy}", **one.change)
    decide = view.translate("web.proposals.decide", name=one.name) if one.state == "open" else ""
    return row(
        tag("strong", one.name),
        badge(one.state, view.translate(f"proposal.{one.state}")),
        tag("p.text", _from_markdown(f"{evidence(one, view.translate)}\n{change}")),
        facts(view.time(one.since), list(_from_markdown(decide))),
    )


def _from_markdown(text: str) -> Iterator[Child]:
    """Convert the bold and code spans of Markdown that was written for chat into HTML."""
    for _, code, bold, plain in _EMPHASIS.findall(text):
        yield plain or (tag("strong", bold) if bold else tag("code", code.strip()))
