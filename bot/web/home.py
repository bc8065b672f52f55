"""The front page."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bot.render import markdown
from bot.render.proposals import evidence
from bot.web import iterations, trends
from bot.web.dashboard import Dashboard, ProviderStatus
from bot.web.markup import Child, Html, tag
from bot.web.view import View, badge, facts, row
from router.api import ProjectSummary, WaitingItem
from router.features.proposals.store import Proposal

WAITS_SHOWN = 30

_TONES = {"here": "good", "away": "out", "wrong_secret": "out", "unknown": "untried"}
_EMPHASIS = re.compile(r"(`+)(.+?)\1|\*\*(.+?)\*\*|(.[^`*]*)", re.S)


def page(view: View, dashboard: Dashboard) -> str:
    translate, health = view.translate, dashboard.health
    total = sum(project.iterations for project in dashboard.projects)
    every = tag(
        "a.more", translate("web.iterations.all", count=total), href=view.url("/iterations")
    )
    listed = [iterations.listing(view, one) for one in dashboard.iterations]
    summary = tag(
        "p.summary",
        badge(health.gateway, translate(f"web.gateway.{health.gateway}")),
        (
            badge(state, f"{n} {translate(f'word.{state}')}")
            for state, n in dashboard.tasks.items()
            if n
        ),
        badge("warning", translate("web.unsent", count=dashboard.unsent))
        if dashboard.unsent
        else None,
    )
    work = (
        _waiting(view, dashboard),
        view.section("iterations", listed, every if total > len(listed) else None),
    )
    hosts = [
        row(tag("strong", name), badge(_TONES[state], translate(f"web.hosts.{state}")))
        for name, state in health.hosts.items()
    ]
    means = (
        view.section("providers", [_provider(view, one) for one in health.providers]),
        view.section("hosts", hosts) if hosts else None,
    )
    projects = view.section("projects", [_project(view, one) for one in dashboard.projects])
    return view.page(
        "",
        summary,
        tag("div.columns", tag("div", work), tag("div", means, projects)),
        view.section(
            "points", [trends.card(view, one) for one in dashboard.indicators], layout="cards"
        ),
        view.section("proposals", [_proposal(view, one) for one in dashboard.proposals]),
    )


def _waiting(view: View, dashboard: Dashboard) -> Html:
    rows = [_wait(view, wait) for wait in dashboard.waits[:WAITS_SHOWN]]
    if dashboard.open_proposals:
        words = view.translate("web.waiting.proposals", count=dashboard.open_proposals)
        mark = badge("open", view.translate("proposal.open"))
        rows.append(row(tag("a", words, href="#proposals"), mark))
    more = view.translate("web.waiting.more", count=len(dashboard.waits[WAITS_SHOWN:]))
    return view.section("waiting", rows, more and tag("p.more", more))


def _wait(view: View, wait: WaitingItem) -> Html:
    name = wait.name or view.translate("web.chat")
    opening = markdown.clip("\n".join(wait.text.strip().splitlines()[:4]), 200)
    return row(
        tag("a", name, href=view.url(f"/iterations/{wait.lane}")),
        badge("held" if wait.why == "held" else "waiting", view.translate(f"web.wait.{wait.why}")),
        opening and tag("p.text", opening),
        facts(wait.project, view.time(wait.since)),
    )


def _provider(view: View, one: ProviderStatus) -> Html:
    trouble = f"web.trouble.{one.trouble}"
    return row(
        tag("strong", one.name),
        badge(
            one.state,
            view.translate(trouble if one.state == "out" else f"web.provider.{one.state}"),
        ),
        one.message and tag("p", markdown.clip(one.message, 200)),
        facts(one.model, view.translate("web.provider.retry", at=one.retry_at)),
    )


def _project(view: View, one: ProjectSummary) -> Html:
    return row(
        tag("a", one.name, href=view.url("/iterations", project=one.name)),
        facts(view.translate("web.projects.count", active=str(one.active), count=one.iterations)),
    )


def _proposal(view: View, one: Proposal) -> Html:
    remedy = view.translate(f"remedy.{one.remedy}", **one.change)
    decide = view.translate("web.proposals.decide", name=one.name) if one.state == "open" else ""
    return row(
        tag("strong", one.name),
        badge(one.state, view.translate(f"proposal.{one.state}")),
        tag("p.text", _emphasised(f"{evidence(one, view.translate)}\n{remedy}")),
        facts(view.time(one.since), list(_emphasised(decide))),
    )


def _emphasised(words: str) -> Iterator[Child]:
    """A proposal's words were written for chat, in Markdown."""
    for _, code, bold, plain in _EMPHASIS.findall(words):
        yield plain or (tag("strong", bold) if bold else tag("code", code.strip()))
