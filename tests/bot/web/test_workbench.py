"""The workbench, over HTTP."""

import json
import re
import socket
import sys
from dataclasses import replace

import anyio
import psutil

from bot.reloading.workbench import WorkbenchTask
from bot.surfaces.discord.links import ThreadLinks
from relay import runs
from router.api import Feature
from router.features.delivery import pending_actions
from router.features.delivery import waiting as delivery_waiting
from router.features.delivery.store import Blocker, Deliveries
from router.features.proposals import commands as proposals
from router.features.proposals.handler import ActionRegistry
from router.features.schedules import feature as schedules
from tests.bot.web.site import (
    SCRIPT,
    SECRET,
    Site,
    add_sample_work,
    discord_url,
    free_port,
    link,
    new_session,
    record_gateway,
    serving,
    visible_text,
)
from tests.router.harness import DAY, HOUR, QUOTA


async def test_the_front_page_shows_how_things_stand_and_leads_to_a_timeline(harness):
    harness.features = [Feature(waiting=proposals.feature(ActionRegistry({}, None)).waiting)]
    async with serving(harness) as site:
        empty = await site.text("/")
        assert "Nothing is waiting" in visible_text(empty, "waiting")
        assert visible_text(empty, "reviews").startswith("Review rejections no data")

        await add_sample_work(harness)
        page = await site.text("/")
        assert "login-rebuild waiting for your answer" in visible_text(page, "waiting")
        assert "Should existing sessions stay signed in?" in visible_text(page, "waiting")
        assert "P0001 proposal to decide" in visible_text(page, "waiting")
        assert "faster-search waiting for the model" in visible_text(page, "iterations")
        assert f"out of quota {QUOTA.message}" in visible_text(page, "providers")
        assert "shop 3 active now, 3 in all" in visible_text(page, "projects")
        assert "P0001" in visible_text(page, "proposals") and "Staging is" in visible_text(
            page, "proposals"
        )
        assert page.count("<svg") == 12
        assert visible_text(page, "cost").startswith("Cost $0.42 last 24 h shop · claude $0.42")

        timeline = visible_text(await site.text(link(page, "export-orders")), "story")
        assert re.search(r"request .*\$0.42.* Let the admin .* Result .* now export", timeline)
        assert "passkeys" not in timeline

        chinese = await site.text(link(page, "中文"))
        assert "额度用完" in chinese and "结果" in await site.text(link(chinese, "export-orders"))
        assert "Providers" in await site.text("/?lang=fr")


async def test_all_that_needs_the_user_is_listed_until_it_is_dealt_with(harness):
    harness.features = [schedules.feature({}), Feature(waiting=delivery_waiting.waiting_items)]
    async with serving(harness) as site:
        await harness.channel.say('!schedule "0 * * * *" tidy up')
        for _ in range(4):
            harness.host.next_run(runs.Failed("error", "no"))
            await harness.skip(HOUR)
        harness.host.scripts.clear()
        harness.host.next_run(runs.CannotRun("setup", "npm is missing"))
        await (held := harness.thread("held")).say("build")
        await (late := harness.thread("late")).say("an old request", age=2 * DAY)
        await harness.thread("halted").say("deliver")
        async with harness.store.transaction() as tx:
            await pending_actions.offer(tx, 3, Blocker("", "the tests fail"))
        waiting = visible_text(await site.text("/"), "waiting")
        assert "merge halted the tests fail" in waiting
        assert "project chat has a paused schedule tidy up" in waiting
        assert "needs you npm is missing" in waiting and "set aside an old request" in waiting

        await held.say("stop")
        await late.say("!backlog drop")
        await harness.channel.say("!schedule remove 1")
        await harness.channel.say("a request that works")
        async with harness.store.transaction() as tx:
            await pending_actions.request(tx, await Deliveries(tx).of(3), "review")
        assert "Nothing is waiting" in visible_text(await site.text("/"), "waiting")


async def test_text_stays_text_and_a_secret_is_masked_even_where_it_is_cut(harness):
    name = 'a"b\\c\n<i>'
    harness.host.machine.known[name] = "/projects/odd"
    async with serving(harness) as site:
        async with harness.store.transaction() as tx:
            await tx.lanes.put(replace(await tx.lanes.get(1), id=0, project=name))
        harness.host.next_run(replace(QUOTA, message=f"{'x' * 190}{SECRET}"))
        await harness.thread(SCRIPT).say(f"{SCRIPT} {SECRET}")
        paths = ("/", "/iterations", "/iterations/3", "/healthz", "/metrics")
        pages = {path: (await site.fetch(path)).body for path in paths}
        assert not [path for path, page in pages.items() if re.search("<script|<img|sk-", page)]
        assert f"{SCRIPT} [secret]" in visible_text(pages["/iterations/3"])
        assert "<i>" not in await site.text(link(pages["/"], "a&#34;b"))
        assert r'hermes_router_iterations{project="a\"b\\c\n<i>"} 0' in pages["/metrics"]


async def test_it_only_reads_and_only_under_its_own_name(harness):
    async with serving(harness) as site:
        for host in ("localhost", "LOCALHOST:9000", "[::1]:8765"):
            assert (await site.fetch("/", "HEAD", headers={"Host": host})).status == 200
        for host in ("shop.example", "localhost.shop.example", "127.0.0.1@shop.example", ""):
            refused = await site.fetch("/metrics", headers={"Host": host})
            assert refused.status == 403 and "hermes_router" not in refused.body
        for method in ("POST", "PUT", "DELETE"):
            assert (await site.fetch("/", method)).status == 405
        for path, status in {
            "/": 200,
            "/router.db": 404,
            "/iterations/99": 404,
            "/iterations/" + "9" * 30: 404,
            "/iterations?project=nothing": 404,
            "/iterations?before=-1": 400,
            "/iterations/1?from=" + "9" * 30: 400,
        }.items():
            response = await site.fetch(path)
            assert response.status == status, path
            assert response.headers["Content-Security-Policy"].startswith("default-src 'none';")


async def test_health_and_metrics_follow_the_gateway_and_the_providers(harness):
    async def health():
        response = await site.fetch("/healthz")
        found = json.loads(response.body)
        assert list(found) == ["status", "gateway", "providers", "hosts"]
        assert list(found["providers"][0]) == ["name", "state", "model", "trouble", "retry_at"]
        return response.status, found["status"], *(p["state"] for p in found["providers"])

    await record_gateway(harness, "connected")  # by the process before
    async with serving(harness, down_for=1, providers=[{"name": "a"}, {"name": "b"}]) as site:
        assert await health() == (503, "down", "untried", "untried")
        await record_gateway(harness, "connected")
        await harness.channel.say("hello")
        assert await health() == (200, "ok", "good", "untried")

        harness.host.outages = {"a": QUOTA, "b": QUOTA}
        await harness.channel.say("again")
        assert await health() == (200, "degraded", "out", "untried")
        lines = (await site.text("/metrics")).replace("hermes_router_", "").splitlines()
        wanted = {'provider_up{provider="a"} 0', 'tasks{state="parked"} 1', "gateway_connected 1"}
        wanted.add('point{point="quota",unit="count"} 1')
        assert wanted <= set(lines) and not [line for line in lines if '"reviews"' in line]

        await harness.channel.say("!provider b")
        assert await health() == (503, "down", "out", "out")
        await harness.channel.say("stop")
        await harness.skip(HOUR)
        assert await health() == (503, "down", "out", "out")  # nothing has succeeded since
        assert 'provider_up{provider="b"} 0' in await site.text("/metrics")
        harness.host.outages.clear()
        await harness.channel.say("once more")
        assert await health() == (200, "degraded", "out", "good")
        await record_gateway(harness, "disconnected")
        assert await health() == (503, "down", "out", "good")


async def test_the_bot_serves_it_on_loopback_and_runs_on_if_the_port_is_busy(user):
    def listening():
        sockets = psutil.Process(user.bot.process.pid).net_connections()
        return [tuple(s.laddr) for s in sockets if s.status == psutil.CONN_LISTEN]

    await user.start(web={"port": (port := free_port())})
    assert listening() == [("127.0.0.1", port)]
    await user.say(
        thread := user.thread("login"), f'!schedule "0 9 1 1 *" {user.discord.token}', "⏰"
    )
    async with new_session() as session:
        site = Site(session, port)
        await site.sign_in((await user.shell("web")).stdout.strip())
        assert json.loads(await site.text("/healthz"))["gateway"] == "connected"
        address = link(await site.text("/"), "在 Discord 打开")
        assert address == f"https://discord.com/channels/{user.discord.guild_id}/{thread.id}"
        assert "<h1>login</h1>" in await site.text(link(await site.text("/"), "-login"))

    await user.bot.kill()
    assert ThreadLinks(user.state)(user.channel.id, thread.id) == address  # before it connects
    with socket.create_server(("127.0.0.1", port)):
        await user.bot.start()
        await user.say(user.channel, "!schedule", "**1** `0 9 1 1 *` \\[secret\\]")
    assert "No workbench" in user.log() and "`web.port`" in user.log()


async def test_the_bot_runs_on_if_the_server_cannot_be_loaded_at_the_first_visit(
    harness, monkeypatch, caplog
):
    monkeypatch.delattr("bot.web.server")
    monkeypatch.setitem(sys.modules, "bot.web.server", None)  # importing it now fails
    await harness.restart(web={"port": (port := free_port())})

    async with anyio.create_task_group() as tasks:
        await WorkbenchTask(harness.router.app, tasks, discord_url).follow()
        socket.create_connection(("127.0.0.1", port)).close()

    assert "Restart the bot" in caplog.text
    caplog.clear()  # the harness fails a test that has logged an error


async def test_no_page_shows_a_message_once_it_is_deleted(harness):
    async with serving(harness) as site:
        thread = harness.thread()
        await thread.say("visit mombasa")
        message = await thread.say("visit zanzibar")
        timeline = link(await site.text("/iterations"), "login")
        assert "zanzibar" in await site.text(timeline)
        await thread.amend(message, None)
        pages = [await site.text(path) for path in ("/", "/iterations", timeline)]
        assert not any("zanzibar" in page for page in pages)
        assert "visit mombasa" in pages[-1] and "[deleted]" in pages[-1]
