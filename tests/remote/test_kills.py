"""Whichever part dies in mid-run, nothing is lost and nothing runs twice."""

import json
import signal

import pytest

from tests.agent import bash, ours
from tests.rig import until

pytestmark = pytest.mark.temporal

BASH = {"allowed_tools": ["Bash(sh *)"]}


class Steps:
    """Tool calls that each leave a trace, and then wait to be let go."""

    def __init__(self, user):
        self.root = user.world.root
        (self.root / "trace").touch()

    def call(self, name):
        wait = f"until test -e {self.root}/{name}.go; do sleep 0.1; done"
        return bash(
            f"sh -c 'echo {name} >> {self.root}/trace; {wait}; touch {self.root}/{name}.end'"
        )

    @property
    def trace(self):
        return (self.root / "trace").read_text().split()

    async def begun(self, name):
        await until(lambda: name in self.trace, 90)

    async def finish(self, name):
        (self.root / f"{name}.go").touch()
        await until((self.root / f"{name}.end").exists, 60)


def count(user, thread, text):
    return sum(text in shown for shown in user.shown(thread))


async def test_a_run_outlives_the_router_and_the_server(user, fleet):
    home, steps = fleet.workers[0], Steps(user)
    calls = [steps.call(name) for name in ("killed", "ended", "outage")]
    send = ours("send_file", path="README.md")
    user.agent.on("work", calls[0], send, *calls[1:], "all done")
    user.agent.on("ask", bash("git init -q approved"), "approved and done")
    await fleet.start("4s", claude=BASH)
    await home.bind()
    user.discord.say(thread := home.thread(), "work")

    for name, how in (("killed", signal.SIGKILL), ("ended", signal.SIGTERM)):
        await steps.begun(name)
        await user.bot.kill(how)
        await steps.finish(name)  # and the next call waits for the router's ruling
        await user.bot.start()

    await steps.begun("outage")
    before = user.discord.bot_messages(thread)[-1]
    fleet.server.kill()
    await user.sees(thread, "主机 **home** 没有回应", after=before)
    await steps.finish("outage")
    fleet.server.launch()
    await user.sees(thread, "all done", timeout=120)

    assert steps.trace == ["killed", "ended", "outage"]
    assert len(user.agent.turns) == 5 and not count(user, thread, "重启")
    assert count(user, thread, "README.md") == count(user, thread, "all done") == 1

    card = await user.say(thread, "ask", "git init -q approved")
    user.agent.on("It has not run yet", bash("git init -q approved"), "approved and done")
    await user.bot.restart()
    await user.discord.click(card, "允许")
    await user.sees(thread, "approved and done")
    assert (home.worktree / "approved").is_dir()
    assert count(user, thread, "git init -q approved") == 1


async def test_a_killed_worker_takes_its_agent_along_and_its_work_waits_for_it(user, fleet):
    (home, rented), steps = fleet.workers, Steps(user)
    user.agent.on("work", steps.call("cut-off"), "all done")
    await fleet.start("4s", claude=BASH, status_after="200ms")
    for worker in fleet.workers:
        await worker.bind()
    status = await user.say(thread := home.thread(), "work", "echo cut-off")
    await steps.begun("cut-off")

    await home.process.kill()
    await until(lambda: not home.process.orphans())
    await user.sees(thread, "主机 **home** 没有回应", after=status)
    await user.say(fresh := home.thread("new"), "hello", "主机 **home** 没有回应")
    await user.say(thread, "状态", "主机 home：没有回应")
    await user.say(rented.thread(), "elsewhere")
    report = json.loads((await user.shell("doctor", "--json")).stdout)
    [away] = [finding for finding in report["findings"] if finding["check"] == "host.home"]
    assert away["state"] == "fail" and "worker --name home" in away["mend"]

    home.process.launch()
    told = await user.sees(thread, "worker 重启")
    await user.sees(thread, "all done", after=told)
    await user.sees(fresh, "echo: hello")
    assert "结果未知" in told.content and steps.trace == ["cut-off"]
    last = [turn for turn in user.agent.turns if "work" in turn.history][-1]
    assert last.history.count("work") == 1
    await until(lambda: "done" in (home.project / ".cc/tasks/1.md").read_text(), 60)


async def test_a_host_that_is_away_holds_up_no_other_projects_cards_and_no_stop(user, fleet):
    away, there = fleet.workers
    await fleet.start("2s")
    for worker in fleet.workers:
        await worker.bind()
    await user.say(begun := away.thread("begun"), "hello")
    await away.process.kill()
    await user.say(begun, "again", "⏸️")

    await user.say(there.thread(), "hello")
    await until(lambda: list(there.project.glob(".cc/tasks/*.md")), 60)
    await user.say(stuck := away.thread("stuck"), "first", "⏸️")
    await user.say(stuck, "停止", "⏹️")
