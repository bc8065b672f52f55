"""What a worker refuses, and what it never does twice."""

import asyncio
from dataclasses import replace

import pytest

from relay.host import HostError, LostError
from relay.local import Machine
from relay.runs import Answered, HookDecision, PendingToolCall, Prompt, RunSpec
from relay.workspace import Workspace
from tests.agent import bash
from tests.rig import CLAUDE, until

pytestmark = pytest.mark.temporal


@pytest.fixture
def worker(temporal, user, request):
    root, roots = user.world.root, (user.world.work,)
    machine = Machine(root / "processes", root / "data", user.world.env(), str(CLAUDE), roots)
    return lambda: temporal.worker(request.node.name, machine, (*roots, machine.data_dir))


@pytest.fixture
async def link(temporal, request):
    return await temporal.link(request.node.name, timeout=5)


async def test_a_worker_serves_only_its_own_paths(worker, link, user):
    host, home, project = link.host(wait=True), str(user.world.home), str(user.project)
    (user.project / "out").symlink_to(home)
    inside = Workspace(project, project, project)
    async with worker():
        for call in (
            host.project_info(home),
            host.project_info(f"{project}/../../home"),
            host.shell(f"{project}/out", "touch made", 60),
            host.put_file(replace(inside, files=home), "made", b""),
            host.list_files(inside, "../../home", 0),
            host.repo.tip(home, "main"),
        ):
            with pytest.raises(HostError, match="outside this worker's projects"):
                await call
        with pytest.raises(HostError, match="project_roots"):
            async with host.run(RunSpec(home, Prompt("work"))) as run:
                await anext(aiter(run))
    assert not any(user.world.home.iterdir())


async def test_a_call_waits_for_its_worker_and_a_command_is_never_run_again(worker, link, user):
    log = user.project / "log"
    command = link.host(wait=True).shell(str(user.project), "echo ran >> log; sleep 600", 600)
    waiting = asyncio.create_task(command)
    async with worker():
        await until(log.exists, 60)
    async with worker():
        with pytest.raises(LostError, match="outcome is unknown"):
            await waiting
    assert log.read_text() == "ran\n"


async def test_a_kept_run_starts_once_and_gives_way_to_the_next_in_its_worktree(worker, link, user):
    async def until_tool_call(run):
        return await anext(event async for event in run if isinstance(event, PendingToolCall))

    user.agent.on("work", bash("echo ran >> log"), "done")
    spec = RunSpec(str(user.project), Prompt("work"), guarded=True, allowed=("Bash",))
    async with worker():
        await link.host(wait=True).projects()
        first = await link.start_durable_run("first", spec)
        call = await until_tool_call(first)
        assert await until_tool_call(await link.start_durable_run("first", spec)) == call
        assert len(user.agent.turns) == 1

        events = []
        async for event in (
            second := await link.start_durable_run("second", replace(spec, prompt=Prompt("work")))
        ):
            events.append(event)
            for _ in range(2 * hasattr(event, "id")):
                await second.send(HookDecision(event.id))
        assert events[-1].outcome == Answered("done")
        await first.send(HookDecision(call.id))
        with pytest.raises(LostError):
            await until_tool_call(link.rejoin("first", first.position))
        await link.release("third")
        with pytest.raises(LostError):
            await link.start_durable_run("third", spec)
    assert (user.project / "log").read_text() == "ran\n"
