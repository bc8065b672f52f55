"""A host and its providers: probes, routes, and the errors of a real run."""

import json

import pytest

from relay.agents.claude import launch
from relay.agents.claude.cli import CONTINUE_PROMPT
from relay.runs import (
    Answered,
    CannotRun,
    OutageKind,
    Prompt,
    Provider,
    ProviderDown,
    Rejected,
    SessionLost,
)
from tests.agent import Agent, bash, said
from tests.rig import HttpError, ModelServer

FIVE_HOURS = "You've reached your 5-hour usage limit"
QUOTA = HttpError.of(403, "access_terminated_error", FIVE_HOURS)


async def test_quota_after_two_tool_calls_repeats_neither_them_nor_the_request(site):
    steps = [bash("echo one >> log"), bash("echo two >> log")]
    site.agent.on("work", *steps, QUOTA)
    prompt = Prompt("work")
    first = await site.run(prompt)
    assert first.outcome == ProviderDown(OutageKind.QUOTA, FIVE_HOURS)
    assert len(site.agent.turns) == 3  # no retry, and no other model

    answer = "API Error: 403 usage limit is what the log says"
    site.agent.on("work", *steps, answer)
    second = await site.run(prompt, session=first.session, maybe_sent=True)
    assert second.outcome == Answered(answer)
    assert (site.project / "log").read_text() == "one\ntwo\n"
    assert [text.strip() for text in site.agent.turns[-1].history].count("work") == 1
    assert said(site.agent.turns[-1]) == [CONTINUE_PROMPT]

    unsent = await site.run("never arrived", session=first.session, maybe_sent=True)
    assert unsent.outcome == Answered("echo: never arrived")


async def test_a_429_is_tried_three_times_and_its_words_and_reset_time_are_kept(site):
    words = "已达到 5 小时的使用上限。您的限额将在 2026-12-26 03:00:00 重置。"
    site.agent.outage = HttpError(429, {"error": {"code": "1308", "message": words}})
    outcome = (await site.run("work")).outcome
    assert outcome == ProviderDown(OutageKind.QUOTA, words, resets_at=1798225200)
    assert len(site.agent.turns) == 3


async def test_a_long_retry_after_is_not_waited_for_and_the_probe_gets_its_words(site):
    site.agent.outage = HttpError.of(429, "rate_limit_error", FIVE_HOURS, {"retry-after": "50"})
    assert (await site.run("work")).outcome.kind is OutageKind.BUSY
    fault = await site.host.probe_provider(Provider(), str(site.project))
    assert fault == ProviderDown(OutageKind.QUOTA, FIVE_HOURS, "probe")
    assert len(site.world.model.requests) == 2


async def test_a_subscriptions_limit_comes_with_its_reset_time(site):
    await site.fake(
        "begin()\n"
        "say(type='rate_limit_event', rate_limit_info={'status': 'rejected', 'resetsAt': 99})\n"
        "say(type='assistant', is_api_error_message=True, error='rate_limit')\n"
        "result('Resets 3pm', is_error=True, api_error_status=429)"
    )
    outcome = (await site.run("work")).outcome
    assert outcome == ProviderDown(OutageKind.QUOTA, "Resets 3pm", resets_at=99)


async def test_a_400_on_a_resumed_session_is_a_rejection(site):
    session = (await site.run("hello")).session
    for words, cause in (
        ("Invalid request Error", "unknown"),
        ("messages.1.content.0: Invalid `signature` in `thinking` block", "conversation"),
        ("messages.1: `tool_use` ids were found without `tool_result` blocks", "conversation"),
        ("prompt is too long: 210000 tokens > 200000 maximum", "too_long"),
    ):
        site.agent.outage = HttpError.of(400, "invalid_request_error", words)
        outcome = (await site.run("again", session=session)).outcome
        assert isinstance(outcome, Rejected) and outcome.cause == cause


async def test_a_session_that_cannot_be_found_is_lost(site):
    outcome = (await site.run("hello", session="0" * 8 + "-0000-4000-8000-" + "0" * 12)).outcome
    assert isinstance(outcome, SessionLost) and "No conversation found" in outcome.detail
    assert not site.world.model.requests


async def test_settings_that_name_another_provider_get_no_request_and_lend_no_key(site):
    theirs = {
        "ANTHROPIC_BASE_URL": site.world.model.url,
        "ANTHROPIC_AUTH_TOKEN": "key-of-a",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team: key-of-a",
        "ANTHROPIC_MODEL": "model-of-a",
    }
    (site.world.home / ".claude").mkdir()
    (site.world.home / ".claude/settings.json").write_text(json.dumps({"env": theirs}))
    await site.reopen({"B_KEY": "key-of-b\n", **theirs})
    async with ModelServer(Agent()) as b:
        provider = Provider("b", b.url, "B_KEY", "model-of-b")
        assert await site.host.probe_provider(provider, str(site.project)) is None
        assert (await site.run("hi", provider=provider)).outcome == Answered("echo: hi")
    probe, run = b.requests
    assert not probe.tools and len(json.dumps(probe.body)) < 4000
    for request in (probe, run):
        assert request.body["model"] == "model-of-b"
        assert "key-of-b" in request.headers.values()
        assert "key-of-a" not in str(request.headers) and "rig-dummy" not in str(request.headers)
    assert not site.world.model.requests


def test_no_switch_to_a_cloud_follows_a_run_to_a_provider_of_its_own():
    clouds = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
    switches = {f"CLAUDE_CODE_USE_{cloud}": "1" for cloud in clouds}
    assert switches.keys().isdisjoint(launch.environment(switches, Provider("b"), "key"))
    assert switches.items() <= launch.environment(switches, Provider(), "").items()


async def test_a_provider_that_is_not_listening_is_down_for_both_probes(site):
    async with ModelServer() as server:
        assert await site.host.probe_local(Provider(health_url=f"{server.url}/v1/models")) is None
        sick = Provider(base_url=server.url, health_url=f"{server.url}/status?key=secret")
        fault = await site.host.probe_local(sick)
        place = server.url.removeprefix("http://")
        assert fault == ProviderDown(
            OutageKind.DOWN, f"{place}/status: HTTP 404", "health", is_explained=False
        )
    assert (await site.host.probe_local(sick)).message == f"{place}/status: cannot connect"
    fault = await site.host.probe_provider(sick, str(site.project))
    assert (fault.kind, fault.found_by) == (OutageKind.DOWN, "probe")


async def test_a_missing_key_or_program_is_named(site):
    assert await site.host.probe_local(Provider(api_key_env="UNSET")) == CannotRun(
        "no_key", "UNSET"
    )
    await site.reopen(claude="no-such-claude")
    assert await site.host.probe_local(Provider()) == CannotRun("missing", "no-such-claude")


@pytest.mark.parametrize(
    ("version", "cause", "told"),
    [("2.1.99 (Claude Code)", "too_old", "2.1.99 < 2.1.358"), ("no node", "refused", "no node")],
)
async def test_a_program_that_is_too_old_or_broken_fails_the_local_probe(
    site, version, cause, told
):
    await site.fake("", version)
    fault = await site.host.probe_local(Provider())
    assert fault.cause == cause and told in fault.detail
