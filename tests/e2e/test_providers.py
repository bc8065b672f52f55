"""The real bot when a provider is out, refuses, stalls or has forgotten a session."""

import asyncio

import pytest
from aiohttp import web

from tests.agent import Agent, bash
from tests.rig import HttpError, ModelServer, Reply, tool_use, until
from tests.rig.loopback import serve
from tests.rig.model_server import text

FIVE_HOURS = "You've reached your 5-hour usage limit"
QUOTA = HttpError.of(403, "access_terminated_error", FIVE_HOURS)
NO_PROBE_UNASKED = {"first": "1h", "max": "1h"}


def standing(agent, request):
    """How often `request` stands in the latest conversation that has it."""
    counts = ([text.strip() for text in turn.history].count(request) for turn in agent.turns[::-1])
    return next(filter(None, counts))


async def start(user, **settings):
    await user.start(language="en", **settings)


async def test_a_quota_parks_the_work_which_goes_on_by_itself_after_a_restart(user):
    agent = user.agent
    steps = [bash("echo one >> log"), bash("echo two >> log")]

    def run_out(_):
        agent.outage = QUOTA
        return QUOTA

    agent.on("work", *steps, run_out)
    await start(user, backoff={"first": "1s", "max": "2s"})
    first, second, third = user.thread("first"), user.thread("second"), user.thread("third")
    parked = await user.say(first, "work", "out of quota")
    assert FIVE_HOURS in parked.content and "Next try" in parked.content
    await user.say(second, "later", "Waiting for **claude** too")
    await user.say(third, "never", "Waiting for **claude** too")
    await user.say(third, "stop", "Stopped")

    await user.bot.restart()
    assert len(agent.turns) == 3
    agent.on("work", *steps, "finished")
    agent.outage = None
    await user.sees(first, "finished")
    await user.sees(second, "echo: later")
    (log,) = (tree / "log" for tree in user.worktrees() if tree.name.endswith("first"))
    assert log.read_text() == "one\ntwo\n"
    assert (standing(agent, "work"), standing(agent, "later"), len(agent.turns)) == (1, 1, 5)
    assert sum("out of quota" in shown for shown in user.shown(first)) == 1


async def test_each_failed_probe_is_named_and_the_request_is_kept_until_retry(user):
    agent, health = user.agent, {"status": 503}

    async def status(_):
        return web.Response(**health)

    app = web.Application()
    app.router.add_get("/status", status)
    runner, url = await serve(app)
    provider = {"name": "kimi", "health_url": f"{url}/status"}
    await start(user, providers=[provider], backoff=NO_PROBE_UNASKED)
    first, second = user.thread("first"), user.thread("second")
    told = await user.say(first, "one", "health check failed")
    assert "HTTP 503" in told.content and not user.world.model.requests

    health["status"] = 200
    words = "已达到 5 小时的使用上限。"
    agent.outage = HttpError(429, {"error": {"code": "1308", "message": words}})
    told = await user.say(first, "!retry", "out of quota (the provider probe failed)")
    assert words in told.content
    await user.say(second, "two", "Waiting for **kimi** too")
    assert len(agent.probes) == 1

    agent.outage = HttpError.of(401, "authentication_error", "The key has expired")
    held = await user.say(first, "!retry", "Check the key")
    assert "The key has expired" in held.content and not agent.turns

    agent.outage = None
    await user.discord.click(held, "Retry")
    await user.sees(first, "echo: one")
    await user.sees(second, "echo: two")
    assert (len(agent.probes), len(agent.turns)) == (3, 2)
    await runner.cleanup()


async def test_requests_share_one_probe_and_fail_over_with_neither_key_crossing(user):
    kimi, glm = user.agent, Agent()
    async with ModelServer(glm) as second:
        user.env |= {"KIMI_KEY": "secret-of-kimi", "GLM_KEY": "secret-of-glm"}
        providers = [
            {"name": "kimi", "base_url": user.world.model.url, "api_key_env": "KIMI_KEY"},
            {"name": "glm", "base_url": second.url, "api_key_env": "GLM_KEY", "model": "glm-5"},
        ]
        await start(
            user,
            providers=providers,
            projects={"shop": {"providers": ["kimi", "glm"]}},
            backoff=NO_PROBE_UNASKED,
            claude={"allowed_tools": ["Bash(env)"]},
        )
        thread, other = user.thread("first"), user.thread("second")
        await asyncio.gather(user.say(thread, "hello"), user.say(other, "hi"))
        assert len(kimi.probes) == 1 and not second.requests

        kimi.outage = QUOTA
        glm.on("work", bash("env"), "finished")
        moved = await user.say(thread, "work", "continues with **glm**")
        await user.sees(thread, "finished")
    assert FIVE_HOURS in moved.content
    assert (standing(glm, "hello"), standing(glm, "work")) == (1, 1)
    assert "PATH=" in glm.turns[-1].tool_results[0]
    for server, own, foreign in ((user.world.model, "kimi", "glm"), (second, "glm", "kimi")):
        for request in server.requests:
            sent = f"{request.headers}{request.body}"
            assert f"secret-of-{own}" in request.headers.values()
            assert f"secret-of-{foreign}" not in sent and user.discord.token not in sent


async def test_a_lost_session_starts_afresh_once_and_a_stall_is_retried_once(user):
    agent = user.agent
    await start(user, claude={"stall_after": "4s"})
    thread = user.thread()
    await user.say(thread, "hello")

    transcript = await until(lambda: next(user.world.home.glob(".claude/projects/*/*.jsonl"), None))
    await until(lambda: "echo: hello" in transcript.read_text())
    transcript.unlink()
    await user.say(thread, "again")
    assert sum("cannot be found" in shown for shown in user.shown(thread)) == 1
    assert standing(agent, "again") == 1 and "hello" in agent.turns[-1].system

    agent.on("hang", Reply([], stall_after=0))
    await user.say(thread, "hang", "stopped responding again")
    assert sum("Trying once more" in shown for shown in user.shown(thread)) == 1
    await user.say(thread, "go on")
    assert standing(agent, "hang") == 1 and "go on" in agent.turns[-1].history


@pytest.mark.parametrize(
    ("auth", "accepted", "refused"),
    [
        ("auto", {"authorization": "Bearer secret-of-gateway"}, ""),
        ("auto", {"x-api-key": "secret-of-gateway"}, ""),
        ("Bearer", {"authorization": "Bearer secret-of-gateway"}, "x-api-key"),
        ("api_key", {"x-api-key": "secret-of-gateway"}, "authorization"),
    ],
)
async def test_a_gateway_that_takes_only_one_header_works(user, auth, accepted, refused):
    def gateway(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        if accepted.items() <= headers.items() and refused not in headers:
            return user.agent(request)
        return HttpError.of(401, "authentication_error", "No key")

    user.world.model.respond, user.env["KEY"] = gateway, "secret-of-gateway"
    provider = {"name": "gateway", "base_url": user.world.model.url, "api_key_env": "KEY"}
    provider |= {} if auth == "auto" else {"auth": auth}
    await start(user, providers=[provider], claude={"allowed_tools": ["Bash(env)"]})
    user.agent.on("work", bash("env"), "finished")
    await user.say(user.thread(), "work", "finished")
    [shown] = user.agent.turns[-1].tool_results
    assert "PATH=" in shown and "secret-of-gateway" not in shown


async def test_a_subagent_that_goes_silent_is_a_stall_but_one_that_is_slow_is_not(user):
    agent, delegate = user.agent, {"description": "part", "subagent_type": "general-purpose"}
    slowly = Reply([text("x" * 8)], chunk_size=1, chunk_delay=0.5)
    agent.on(
        "slow", tool_use("Agent", prompt="the slow part", **delegate), lambda r: r.tool_results[0]
    )
    agent.on("the slow part", bash("sleep 6"), slowly)
    agent.on("silent", tool_use("Agent", prompt="the silent part", **delegate), "went on")
    agent.on("the silent part", Reply([], stall_after=0))
    await start(user, claude={"stall_after": "4s"})
    thread = user.thread()
    await user.say(thread, "slow", "xxxxxxxx")
    assert "has stopped responding" not in user.transcript()
    await user.say(thread, "silent", "has stopped responding")
    await user.sees(thread, "went on")
