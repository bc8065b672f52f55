"""A run's process: whatever it writes, however it hangs, and whoever dies first."""

import asyncio
import os
import pickle
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from relay.processes import reaper
from relay.runs import Answered, Failed, ToolFinished, ToolStarted
from tests.agent import bash
from tests.rig import Reply, text, tool_use, until

# Three children that ignore SIGTERM: a plain one, a daemon in a session of its own, and one that
# has dropped its environment.
STUBBORN = f"""\
trap '' TERM
'{sys.executable}' -S -c 'import os
if not os.fork(): os.setsid(); os.execvp("sh", ["sh", "-c", "echo $$ >> pids; exec sleep 600"])'
env -i /bin/sh -c 'echo $$ >> pids; exec /bin/sleep 600' &
echo $$ >> pids
exec sleep 600
"""
OWNER = """\
import anyio, pickle, sys
from relay.local import LocalHost
async def main(machine, spec):
    async with LocalHost.open(machine) as host, host.run(spec) as run:
        async for _ in run: pass
anyio.run(main, *pickle.load(sys.stdin.buffer))
"""


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def stubborn(site):
    (site.project / "stubborn.sh").write_text(STUBBORN)
    (site.project / "pids").touch()
    site.agent.on("work", bash("echo $PPID > cli; sh stubborn.sh"), "done")
    return site.spec("work", allowed=("Bash",))


async def started(site):
    """The pid of the CLI, then those of the stubborn children."""
    await until(lambda: (site.project / "pids").read_text().count("\n") == 3, 60)
    pids = [int(p) for name in ("cli", "pids") for p in (site.project / name).read_text().split()]
    assert all(map(alive, pids))
    return pids


async def test_leaving_a_run_ends_all_that_it_started(site):
    async with site.host.run(stubborn(site)) as run:
        pids = await follow_until_started(site, run)
    assert not any(map(alive, pids))


async def follow_until_started(site, run):
    async def follow():
        async for _ in run:
            pass

    following = asyncio.create_task(follow())
    try:
        return await started(site)
    finally:
        following.cancel()
        await asyncio.wait([following])


@pytest.mark.parametrize("signal", ["kill", "terminate"])
async def test_a_cli_that_is_killed_fails_the_run_and_takes_its_children_along(site, signal):
    spec = stubborn(site)
    running = asyncio.create_task(site.run(spec.prompt, allowed=spec.allowed))
    pids = await started(site)
    getattr(psutil.Process(pids[0]), signal)()
    outcome = (await running).outcome
    assert outcome.cause == "killed" and "exit status" in outcome.detail
    assert not any(map(alive, pids))


async def test_nothing_outlives_the_kill_9_of_its_owner(site):
    await site.close()
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, env=site.world.env()
    ) as owner:
        try:
            pickle.dump((site.machine, stubborn(site)), owner.stdin)
            owner.stdin.flush()
            pids = await started(site)
        finally:
            owner.kill()
    await until(lambda: not any(map(alive, pids)))
    await until(lambda: not any(site.machine.process_dir.iterdir()))


async def test_survivors_are_reaped_at_start_by_pid_and_start_time_only(site):
    ours, reused, namesake = (subprocess.Popen(["sleep", "600"], env={}) for _ in range(3))
    left = site.machine.process_dir / "earlier"
    left.mkdir()
    an_hour_earlier = psutil.Process(reused.pid).create_time() - 3600
    for entry in (reaper.entry_for(ours.pid), f"{reused.pid}-{an_hour_earlier:.0f}", "junk"):
        (left / entry).touch()
    (site.machine.process_dir / ".DS_Store").touch()
    await site.reopen()
    assert [alive(p.pid) for p in (ours, reused, namesake)] == [False, True, True]
    assert not left.exists()
    for process in (ours, reused, namesake):
        process.kill()
        process.wait()


async def test_background_work_is_off_and_a_server_left_running_ends_with_the_host(site):
    helper = tool_use("Agent", description="Look", prompt="look round", run_in_background=True)
    server = bash("nohup sleep 600 > /dev/null 2>&1 & echo $! > server")
    site.agent.on("work", helper, server, "done")
    assert (await site.run("work", allowed=("Bash",))).outcome == Answered("done")
    assert "echo: look round" in site.results[0]  # the subagent was waited for
    offered = site.agent.turns[0]
    assert not {"Monitor", "ScheduleWakeup", "CronCreate", "Workflow"} & set(offered.tools)
    schemas = [tool["input_schema"] for tool in offered.body["tools"]]
    assert "run_in_background" not in str(schemas)
    pid = int((site.project / "server").read_text())
    assert alive(pid)
    await site.close()
    assert not alive(pid)


async def test_a_silent_tool_is_healthy_but_silence_after_its_result_is_a_stall(site):
    site.agent.on("work", bash("sleep 5"), Reply([text("never")], stall_after=0))
    stalled = await site.run("work", stall_after=4, allowed=("Bash",))
    assert stalled.of(ToolFinished) and stalled.outcome == Failed("stalled")
    resumed = await site.run("hello", session=stalled.session)
    assert resumed.outcome == Answered("echo: hello") and len(site.results) == 1


async def test_the_absolute_cap_ends_a_run_that_never_falls_silent(site):
    await site.fake("begin()\nwhile True: say(type='stream_event'); time.sleep(0.05)")
    assert (await site.run("work", max_seconds=0.5)).outcome == Failed("overran")


async def test_the_absolute_cap_ends_a_tool_that_never_does(site):
    call = {"content": [bash("make")]}
    await site.fake(f"say(type='assistant', message={call}); begin(); time.sleep(600)")
    record = await site.run("work", stall_after=0.1, max_seconds=3)
    assert record.of(ToolStarted) and record.outcome == Failed("overran")


async def test_a_cli_that_never_reads_a_long_request_is_a_stall(site):
    await site.fake("begin(); time.sleep(600)")
    assert (await site.run("长" * 200_000, stall_after=0.1)).outcome == Failed("stalled")


async def test_a_cli_that_stays_alive_after_its_result_is_answered_for_and_reaped(site):
    await site.fake("begin(); result(str(os.getpid())); time.sleep(600)")
    assert not alive(int((await site.run("work")).outcome.text))


SPLIT = """\
line = json.dumps({"type": "result", "result": "汉字"}, ensure_ascii=False).encode() + b"\\n"
os.write(1, line[:-5]); time.sleep(0.1); os.write(1, line[-5:])"""
ODD_OUTPUT = {
    "an empty result first": ("result(''); begin(); result('real')", Answered("real")),
    "only an empty result": ("result('')", Answered("")),
    "an error called success": ("result('no', is_error=True)", Failed("error", "no")),
    "a 12 MiB line": ("result('x' * (12 << 20))", Answered("x" * (12 << 20))),
    "a split character": (SPLIT, Answered("汉字")),
    "half an emoji": (r"""print('{"type":"result","result":"a\\ud83d"}')""", Answered("a?")),
    "a flood on stderr": ("sys.stderr.write('x' * (8 << 20)); result('ok')", Answered("ok")),
    "chatter": ("print('nvm: hello\\n[1]'); say(type='novel'); result('ok')", Answered("ok")),
    "a crash": ("sys.exit('out of memory')", Failed("error", "out of memory\n(exit status 1)")),
}


@pytest.mark.parametrize("case", ODD_OUTPUT)
async def test_odd_output_still_gives_the_right_outcome(site, case):
    script, outcome = ODD_OUTPUT[case]
    await site.fake(f"begin()\n{script}")
    assert (await site.run("work")).outcome == outcome


async def test_bypassing_permissions_works_or_as_root_gives_the_reason(site):
    site.agent.on("work", bash("sh -c 'touch made'"), "done")
    outcome = (await site.run("work", mode="bypassPermissions")).outcome
    if os.geteuid() == 0:
        assert outcome.cause == "refused" and "root" in outcome.detail
    else:
        assert outcome == Answered("done") and (site.project / "made").exists()
