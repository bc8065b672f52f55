"""What the workbench's front page says."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from bot.render.catalogue import templates
from relay import runs
from router.features.delivery.review import CODEX
from router.features.memory import history
from router.features.memory.governor.suggestions import make_room
from router.features.observe.indicators import DEFINITIONS
from router.features.proposals.api import propose
from router.features.proposals.proposal import CatalogueText
from router.model import events, notices
from router.model.records import Breaker
from tests.bot.web.site import add_sample_work, link, record_gateway, serving, visible_text
from tests.router.harness import HOUR, QUOTA, RouterHarness

CHECKOUT = Path(__file__).parents[3]


@pytest.mark.parametrize("path", ["/", "/iterations"])
async def test_a_new_install_is_told_to_bind_a_project(tmp_path, path):
    await (harness := RouterHarness(tmp_path)).start()
    async with serving(harness) as site:
        assert "send <code>bind project NAME</code>" in await site.text(path)
        assert "<code>绑定项目 名称</code>" in await site.text(f"{path}?lang=zh")
        await harness.channel.say("bind project shop")
        assert "Open a thread" in await site.text(path)
    await harness.stop()


async def test_a_failed_request_waits_and_links_to_its_thread(harness):
    async with serving(harness) as site:
        harness.host.next_run(runs.Failed("error", "no"))
        await harness.thread(place=77).say("build it")
        page = await site.text("/")
        assert "login a request failed build it" in visible_text(page, "waiting")
        assert page.count('href="https://discord.com/channels/7/77"') == 2


async def test_a_proposal_to_pick_one_entry_is_not_shown_as_removing_them_all(harness):
    evidence = CatalogueText("evidence.full", {"file": "USER.md", "percent": "90"})
    async with serving(harness) as site:
        async with harness.store.transaction() as tx:
            await propose(tx, make_room("USER.md", ["Likes <b>tea", "Up at 6"], evidence), None)
        shown = visible_text(await site.text("/"), "proposals")
    assert "You may remove one from USER.md" in shown and "1. Likes <b>tea 2. Up at 6" in shown


async def test_every_figure_names_its_period_and_todays_cost_begins_at_midnight(harness):
    async def spend(dollars):
        harness.host.next_run(runs.Ended(runs.Answered("done"), runs.Usage(1, dollars)))
        await harness.channel.say("work")

    async with serving(harness, timezone="UTC") as site:
        await harness.skip((23 * HOUR - harness.router.app.clock.now()) % (24 * HOUR))
        await spend(2.81)
        await harness.skip(1.5 * HOUR)
        await spend(0.13)
        page = await site.text("/")
    cards = {name: visible_text(page, name) for name in DEFINITIONS}
    assert "$2.94 last 24 h" in cards["cost"] and "Since midnight: $0.13" in cards["cost"]
    assert "last 7 days" in cards["reviews"] and " now " in cards["memory"]
    assert all(re.search(" (now|last 24 h|last 7 days) ", card) for card in cards.values())


async def test_codex_is_a_provider_once_it_reviews_and_its_outage_stops_no_coding(harness):
    async def status():
        return json.loads((await site.fetch("/healthz")).body)["status"]

    async def put(breaker):
        async with harness.store.transaction() as tx:
            await tx.breakers.put(breaker)

    async with serving(harness) as site:
        await record_gateway(harness, "connected")
        assert "Codex" not in await site.text("/")
        await put(Breaker(CODEX, QUOTA, failures=1))
        assert "Codex (reviews) out of quota" in visible_text(await site.text("/"), "providers")
        assert await status() == "degraded"
        await put(Breaker(CODEX, good_at=1))
        await put(Breaker("claude", QUOTA, failures=1))
        assert await status() == "down"
    async with serving(harness, review={"reviewer": "claude"}) as site:
        assert "Codex" not in await site.text("/")


async def test_the_chinese_cards_have_no_internal_word(harness):
    async with serving(harness) as site:
        await add_sample_work(harness)
        async with harness.store.transaction() as tx:
            await tx.events.add(events.WorkDelivered("done", "T1"))
            await tx.events.add(events.SessionEnded("id", "asked"))
            await tx.events.add(events.FailureReported("no", "setup"))
        cards = visible_text(await site.text("/?lang=zh"), "points")
    assert "交付小修 1" in cards and "环境准备失败 1" in cards
    assert set(re.findall("[A-Za-z]+", cards)) <= {"shop", "claude", "P"}


def test_every_cause_of_an_error_and_kind_of_record_has_words():
    whys = (get_args(get_type_hints(kind)["why"]) for kind in (notices.Held, notices.TaskFailed))
    keys = {f"part_of.errors.{why}" for group in (*whys, runs.OutageKind) for why in group}
    keys |= {f"web.search.kind.{kind.tag}" for kind in history.KINDS}
    assert keys <= templates("en").keys()


async def test_a_bad_address_gets_a_page_that_leads_back(harness):
    async with serving(harness) as site:
        for path, words in {
            "/nothing": "There is no such page",
            "/iterations?project=nothing": "There is no such page",
            "/iterations?before=x": "whole number",
            "/iterations?state=x&lang=zh": "没有这种状态",
            "/iterations?q=" + "x" * 201: "at most 200",
        }.items():
            response = await site.fetch(path)
            assert response.status in (400, 404) and words in visible_text(response.body)
            assert await site.text(link(response.body, "(?:Back to|回到)"))


def test_the_libraries_for_pages_are_not_imported_before_a_page_is_requested():
    program = "import sys, bot.web.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env={}, cwd=CHECKOUT)
    assert not {b"jinja2", b"markupsafe", b"pygments", b"markdown_it"} & set(loaded.split())
