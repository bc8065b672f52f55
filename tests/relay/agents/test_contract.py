"""What every agent does, and that each has exactly the capabilities that it declares."""

import json
from contextlib import nullcontext

import pytest

from relay.agents.base import Capability
from relay.agents.claude.cli import Claude
from relay.agents.codex.cli import Codex
from relay.host import HostError
from relay.runs import (
    Answered,
    HookDecision,
    ModelResponded,
    PendingToolCall,
    Provider,
    Tool,
    ToolCalled,
    ToolResult,
    TurnEnding,
)
from tests.agent import bash, ours
from tests.codex import CODEX, Responses

AGENTS = {"claude": Claude, "codex": Codex}


class ScriptedAgent:
    """A real agent program, whose model runs `touch made` and then says "done"."""

    def __init__(self, site, name, responses):
        self.site, self.provider = site, Provider(name, agent=name)
        self.capabilities = AGENTS[name].capabilities
        self.made = site.project / "made"
        site.agent.on("work", bash("touch made"), "done")
        call = {"type": "function_call", "call_id": "c", "name": "exec_command"}
        replies = iter([call | {"arguments": json.dumps({"cmd": "touch made"})}])
        responses.respond = lambda _: next(replies, "done")

    def refused_without(self, capability):
        if capability in self.capabilities:
            return nullcontext()
        return pytest.raises(HostError, match=f"does not support {capability}")

    async def run(self, prompt, *reply, **more):
        more |= {"provider": self.provider, "allowed": ("Bash(touch *)",)}
        return await self.site.run(prompt, *reply, **more)


@pytest.fixture(params=AGENTS)
async def agent(site, request):
    await site.reopen(codex=str(CODEX))
    async with Responses(site.world.home) as responses:
        yield ScriptedAgent(site, request.param, responses)


async def test_a_working_agent_passes_both_probes(agent, site):
    assert await site.host.probe_local(agent.provider) is None
    assert await site.host.probe_provider(agent.provider, str(site.project)) is None


async def test_a_missing_program_is_named(agent, site):
    await site.reopen(claude="absent", codex="absent")
    fault = await site.host.probe_local(agent.provider)
    assert (fault.cause, fault.detail) == ("missing", "absent")


async def test_a_run_ends_with_its_answer_and_edits_only_if_the_agent_declares_it(agent):
    record = await agent.run("work")
    assert record.outcome == Answered("done") and len(record.of(ModelResponded)) == 1
    assert agent.made.exists() == (Capability.EDITING in agent.capabilities)


async def test_a_read_only_run_changes_nothing(agent):
    assert (await agent.run("work", read_only=True)).outcome == Answered("done")
    assert not agent.made.exists()


async def test_a_session_is_continued_or_refused(agent, site):
    has_sessions = Capability.SESSIONS in agent.capabilities
    session = (await agent.run("first")).session if has_sessions else "any"
    with agent.refused_without(Capability.SESSIONS):
        await agent.run("second", session=session)
        assert "first" in site.agent.turns[-1].history


async def test_our_tools_are_called_or_refused(agent, site):
    def reply(event):
        return isinstance(event, ToolCalled) and ToolResult(event.id, "noted")

    site.agent.on("note it", ours("note"), "done")
    with agent.refused_without(Capability.TOOLS):
        await agent.run("note it", reply, tools=(Tool("note", "Note", '{"type": "object"}'),))
        assert "noted" in site.results[0]


async def test_a_guard_stops_a_call_or_the_run_is_refused(agent):
    def reply(event):
        if isinstance(event, PendingToolCall):
            return HookDecision(event.id, deny="no")
        return isinstance(event, TurnEnding) and HookDecision(event.id)

    with agent.refused_without(Capability.GUARDS):
        assert (await agent.run("work", reply, guarded=True)).outcome == Answered("done")
    assert not agent.made.exists()
