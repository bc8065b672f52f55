"""The bot outlasts any outage, and stops only for what the user must mend."""

import asyncio
import sqlite3
import time
from contextlib import closing

from tests.rig import Proxy, until

NEEDS_MENDING = 78


async def test_a_proxy_that_is_down_is_waited_for_and_then_carries_everything(user):
    discord, thread, gate = user.discord, user.thread(), asyncio.Event()

    async def slow(_):
        await gate.wait()
        return "finished while Discord was away"

    user.agent.on("slow", slow)
    async with Proxy() as proxy:
        await proxy.stop()
        starting = asyncio.create_task(user.start(bind=False, discord={"proxy": proxy.url}))
        await until(lambda: "the proxy cannot be reached" in user.log(), 60)
        discord.say(user.channel, "绑定项目 shop")
        await proxy.start()
        await starting
        await user.sees(user.channel, "📌")

        discord.say(thread, "slow", attachments={"notes.txt": b"notes"})
        await until(lambda: user.agent.turns, 60)
        await proxy.stop()
        gate.set()
        await until(lambda: "run ends" in user.log(), 60)
        missed = discord.say(thread, "帮助")
        await proxy.start()
        await user.sees(thread, "finished while Discord was away")
        await user.sees(thread, "常用", missed)

        for kind in ("GET /gateway", "POST /api/v10/channels/", "GET /attachments/"):
            assert any(request.startswith(kind) for request in proxy.seen)
        assert discord.direct == []


async def test_a_gateway_that_refuses_or_falls_silent_is_replaced_and_caught_up_with(user):
    gateway, channel = user.discord.gateway, user.channel
    gateway.offline, gateway.heartbeat_ms = True, 300
    starting = asyncio.create_task(user.start(bind=False, discord={"silence": "2s"}))
    await until(lambda: len(gateway.attempts) >= 2, 60)
    user.discord.say(channel, "绑定项目 shop")
    gateway.offline = False
    await starting
    await user.sees(channel, "📌")

    gateway.silence()
    await user.say(channel, "帮助", "常用")

    sessions, gateway.refuse_resume = len(gateway.identified), True
    gateway.silence()
    await user.say(channel, "帮助", "常用")
    assert len(gateway.identified) > sessions
    assert sum("常用" in text for text in user.shown(channel)) == 2
    await until(lambda: gateway.open == 1)


async def test_the_daily_cap_on_sessions_holds_across_a_restart(user):
    await user.start(bind=False)
    await user.bot.kill()
    with closing(sqlite3.connect(user.state / "router.db")) as db, db:  # a crash loop's leavings
        copy = (
            "INSERT INTO events (at, kind, project, data, text) "
            "SELECT ?, kind, project, data, text FROM events WHERE kind = 'identify' LIMIT 1"
        )
        db.executemany(copy, [(time.time(),)] * 199)
    attempts = len(user.discord.gateway.attempts)

    user.bot.launch()
    await until(lambda: "daily limit" in user.log(), 60)
    await asyncio.sleep(1)  # in which a bot that only said so would connect

    assert len(user.discord.gateway.attempts) == attempts
    assert user.bot.running


async def test_a_bad_token_or_a_missing_intent_stops_the_bot_with_the_mend(user):
    user.configure(discord={"token": "a-token-that-was-reset"})
    refused = await user.shell("run")
    user.configure(discord={"token": user.discord.token})
    user.discord.gateway.disallow_intents = True
    deaf = await user.shell("run")

    assert (refused.returncode, deaf.returncode) == (NEEDS_MENDING, NEEDS_MENDING)
    assert "Reset Token" in refused.stderr
    assert "Message Content Intent" in deaf.stderr
    assert len(user.discord.gateway.attempts) == 1
    for noise in ("Traceback", "Unclosed", "a-token-that-was-reset"):
        assert noise not in refused.stderr + deaf.stderr
