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


async def start(desk, **settings):
    await desk.start(language="en", **settings)


async def test_a_quota_parks_the_work_which_goes_on_by_itself_after_a_restart(desk):
    agent = desk.agent
    steps = [bash("echo one >> log"), bash("echo two >> log")]

    def run_out(_):
        agent.outage = QUOTA
        return QUOTA

    agent.on("work", *steps, run_out)
    await start(desk, backoff={"first": "1s", "max": "2s"})
    first, second, third = desk.thread("first"), desk.thread("second"), desk.thread("third")
    parked = await desk.say(first, "work", "out of quota")
    assert FIVE_HOURS in parked.content and "Next try" in parked.content
    await desk.say(second, "later", "out of quota")
    await desk.say(third, "never", "out of quota")
    await desk.say(third, "stop", "Stopped")

    await desk.bot.restart()
    assert len(agent.turns) == 3
    agent.on("work", *steps, "finished")
    agent.outage = None
    await desk.sees(first, "finished")
    await desk.sees(second, "echo: later")
    (log,) = (tree / "log" for tree in desk.worktrees() if tree.name.endswith("first"))
    assert log.read_text() == "one\ntwo\n"
    assert (standing(agent, "work"), standing(agent, "later"), len(agent.turns)) == (1, 1, 5)
    assert sum("out of quota" in shown for shown in desk.shown(first)) == 1


async def test_each_failed_probe_is_named_and_the_request_is_kept_until_retry(desk):
    agent, health = desk.agent, {"status": 503}

    async def status(_):
        return web.Response(**health)

    app = web.Application()
    app.router.add_get("/status", status)
    runner, url = await serve(app)
    provider = {"name": "kimi", "health_url": f"{url}/status"}
    await start(desk, providers=[provider], backoff=NO_PROBE_UNASKED)
    first, second = desk.thread("first"), desk.thread("second")
    told = await desk.say(first, "one", "health check failed")
    assert "HTTP 503" in told.content and not desk.world.model.requests

    health["status"] = 200
    words = "已达到 5 小时的使用上限。"
    agent.outage = HttpError(429, {"error": {"code": "1308", "message": words}})
    told = await desk.say(first, "!retry", "out of quota (the provider probe failed)")
    assert words in told.content
    await desk.say(second, "two", words)
    assert len(agent.probes) == 1

    agent.outage = HttpError.of(401, "authentication_error", "The key has expired")
    held = await desk.say(first, "!retry", "Check the key")
    assert "The key has expired" in held.content and not agent.turns

    agent.outage = None
    await desk.discord.click(held, "Retry")
    await desk.sees(first, "echo: one")
    await desk.sees(second, "echo: two")
    assert (len(agent.probes), len(agent.turns)) == (3, 2)
    await runner.cleanup()


async def test_requests_share_one_probe_and_fail_over_with_neither_key_crossing(desk):
    kimi, glm = desk.agent, Agent()
    async with ModelServer(glm) as second:
        desk.env |= {"KIMI_KEY": "secret-of-kimi", "GLM_KEY": "secret-of-glm"}
        providers = [
            {"name": "kimi", "base_url": desk.world.model.url, "api_key_env": "KIMI_KEY"},
            {"name": "glm", "base_url": second.url, "api_key_env": "GLM_KEY", "model": "glm-5"},
        ]
        await start(
            desk,
            providers=providers,
            projects={"shop": {"providers": ["kimi", "glm"]}},
            backoff=NO_PROBE_UNASKED,
            claude={"allowed_tools": ["Bash(env)"]},
        )
        thread, other = desk.thread("first"), desk.thread("second")
        await asyncio.gather(desk.say(thread, "hello"), desk.say(other, "hi"))
        assert len(kimi.probes) == 1 and not second.requests

        kimi.outage = QUOTA
        glm.on("work", bash("env"), "finished")
        moved = await desk.say(thread, "work", "goes on with **glm**")
        await desk.sees(thread, "finished")
    assert FIVE_HOURS in moved.content
    assert (standing(glm, "hello"), standing(glm, "work")) == (1, 1)
    assert "PATH=" in glm.turns[-1].tool_results[0]
    for server, own, foreign in ((desk.world.model, "kimi", "glm"), (second, "glm", "kimi")):
        for request in server.requests:
            sent = f"{request.headers}{request.body}"
            assert f"secret-of-{own}" in request.headers.values()
            assert f"secret-of-{foreign}" not in sent and desk.discord.token not in sent


async def test_a_lost_session_starts_afresh_once_and_a_stall_is_retried_once(desk):
    agent = desk.agent
    await start(desk, claude={"stall_after": "4s"})
    thread = desk.thread()
    await desk.say(thread, "hello")

    transcript = await until(lambda: next(desk.world.home.glob(".claude/projects/*/*.jsonl"), None))
    await until(lambda: "echo: hello" in transcript.read_text())
    transcript.unlink()
    await desk.say(thread, "again")
    assert sum("cannot be found" in shown for shown in desk.shown(thread)) == 1
    assert standing(agent, "again") == 1 and "hello" in agent.turns[-1].system

    agent.on("hang", Reply([], stall_after=0))
    await desk.say(thread, "hang", "went silent again")
    assert sum("Trying once more" in shown for shown in desk.shown(thread)) == 1
    await desk.say(thread, "go on")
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
async def test_a_gateway_that_takes_only_one_header_works(desk, auth, accepted, refused):
    def gateway(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        if accepted.items() <= headers.items() and refused not in headers:
            return desk.agent(request)
        return HttpError.of(401, "authentication_error", "No key")

    desk.world.model.respond, desk.env["KEY"] = gateway, "secret-of-gateway"
    provider = {"name": "gateway", "base_url": desk.world.model.url, "api_key_env": "KEY"}
    provider |= {} if auth == "auto" else {"auth": auth}
    await start(desk, providers=[provider], claude={"allowed_tools": ["Bash(env)"]})
    desk.agent.on("work", bash("env"), "finished")
    await desk.say(desk.thread(), "work", "finished")
    [shown] = desk.agent.turns[-1].tool_results
    assert "PATH=" in shown and "secret-of-gateway" not in shown


async def test_a_subagent_that_goes_silent_is_a_stall_but_one_that_is_slow_is_not(desk):
    agent, delegate = desk.agent, {"description": "part", "subagent_type": "general-purpose"}
    slowly = Reply([text("x" * 8)], chunk_size=1, chunk_delay=0.5)
    agent.on(
        "slow", tool_use("Agent", prompt="the slow part", **delegate), lambda r: r.tool_results[0]
    )
    agent.on("the slow part", bash("sleep 6"), slowly)
    agent.on("silent", tool_use("Agent", prompt="the silent part", **delegate), "went on")
    agent.on("the silent part", Reply([], stall_after=0))
    await start(desk, claude={"stall_after": "4s"})
    thread = desk.thread()
    await desk.say(thread, "slow", "xxxxxxxx")
    assert "gone silent" not in desk.transcript()
    await desk.say(thread, "silent", "gone silent")
    await desk.sees(thread, "went on")
