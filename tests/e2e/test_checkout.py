"""The user's checkout is never left between two commits, and no other repository is written to."""

import asyncio
import os
import signal
from contextlib import suppress

import psutil
import pytest

from tests import projects
from tests.agent import bash

NAMES = ("a.dat", "b.dat", "c.dat")


async def until(holds):
    async with asyncio.timeout(60):
        while not holds():
            await asyncio.sleep(0.02)


@pytest.fixture
async def merging(user):
    """A thread whose merge has written a.dat in the checkout, and waits in b.dat's filter."""
    root, env = user.world.root, user.world.env()
    files = dict.fromkeys(NAMES, "old\n") | {".gitattributes": "b.dat filter=slow\n"}
    projects.commit(user.project, env, files, "Add data")
    wait = f"touch {root}/waiting; until [ -e {root}/go ]; do sleep 0.05; done"
    has_begun = f"grep -qs new {user.project}/a.dat"
    user.git("config", "filter.slow.smudge", f"if {has_begun}; then {wait}; fi; cat")
    await user.start(review={"reviewer": "off"}, claude={"allowed_tools": ["Bash(git *)"]})
    user.agent.on("改", bash("git add -A && git commit -qm 数据"), "改好了")
    thread = user.thread()
    await user.say(thread, "你好")
    projects.write(user.worktrees()[0], dict.fromkeys((*NAMES, "0/new.dat"), "new\n"))
    await user.say(thread, "改", "改好了")
    user.discord.say(thread, "完成迭代")
    await until((root / "waiting").exists)
    assert (user.project / "a.dat").read_text() == "new\n"
    return thread


def working_in(directory):
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(directory)]


def state(user):
    texts = {(user.project / name).read_text() for name in NAMES}
    return (
        texts,
        user.git("status", "--porcelain"),
        user.git("rev-list", "--count", "--merges", "@"),
    )


async def test_sigterm_lets_a_fast_forward_finish(user, merging):
    stopping = asyncio.create_task(user.bot.kill(signal.SIGTERM))
    await asyncio.sleep(1)
    (user.world.root / "go").touch()
    await stopping
    assert state(user) == ({"new\n"}, "", "1")
    await user.start(bind=False)
    await user.sees(merging, "已合并到 `main`")
    assert state(user) == ({"new\n"}, "", "1")


@pytest.mark.parametrize("victims", ["the bot", "git too"])
async def test_after_kill_9_the_next_start_finishes_the_fast_forward(user, merging, victims):
    children = user.bot.children() if victims == "git too" else []
    for sign in (signal.SIGSTOP, signal.SIGKILL):  # so that none has time to clear up
        for pid in (user.bot.process.pid, *(child.pid for child in children)):
            with suppress(ProcessLookupError):
                os.kill(pid, sign)
    await until(lambda: not (user.bot.running or working_in(user.project)))
    (user.world.root / "go").touch()
    await user.start(bind=False)
    await user.sees(merging, "已合并到 `main`")
    assert state(user) == ({"new\n"}, "", "1") and "没动" not in user.transcript()


async def test_an_edit_made_after_the_crash_is_kept_and_the_rest_is_undone(user, merging):
    await user.bot.kill()
    await until(lambda: not user.bot.orphans())
    projects.write(user.project, {"c.dat": "mine\n", "b.dat": "ne"})  # b.dat as if half written
    (user.world.root / "go").touch()
    await user.start(bind=False)
    await user.sees(merging, "基线分支没动")
    assert state(user) == ({"old\n", "mine\n"}, "M c.dat", "0")
    assert not (user.project / "0").exists()


async def test_claude_cannot_commit_to_a_repository_that_merely_lies_above_the_project(user):
    dotfiles = projects.repository(user.world.work, user.world.env())
    (dotfiles / "notes").mkdir()
    await user.start(bind=False, claude={"allowed_tools": ["Bash(git *)"]})
    await user.say(user.channel, "绑定项目 notes", "📌")
    user.agent.on("提交", bash("git add -A && git commit -qm 笔记"), lambda r: str(r.tool_results))
    await user.say(user.thread(), "提交", "not a git repository")
    assert user.git("log", "--format=%s", cwd=dotfiles) == "Begin"
    assert os.listdir(dotfiles / "notes")  # noqa: PTH208
