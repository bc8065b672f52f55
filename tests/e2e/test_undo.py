"""A turn is undone through a `kill -9`, and Claude forgets it until it is brought back."""

import os
import signal
from contextlib import suppress

from tests import projects
from tests.agent import bash
from tests.rig import until

NAMES = ("a.dat", "b.dat", "c.dat")


async def test_an_undo_that_is_killed_halfway_finishes_and_can_be_brought_back(user):
    root = user.world.root
    files = dict.fromkeys(NAMES, "old\n") | {".gitattributes": "b.dat filter=slow\n"}
    projects.commit(user.project, user.world.env(), files, "Add data")
    wait = f"touch {root}/waiting; while [ -e {root}/slow ]; do sleep 0.05; done; cat"
    user.git("config", "filter.slow.smudge", f"if [ -e {root}/slow ]; then {wait}; else cat; fi")
    await user.start(claude={"allowed_tools": ["Bash"]})
    script = "sed -i s/old/new/ *.dat && git commit -qam 数据 && echo draft > notes.txt"
    user.agent.on("改成紫色", bash(script), "改好了")
    thread = user.thread()
    await user.say(thread, "记住暗号")
    await user.say(thread, "改成紫色", "改好了")
    [tree] = user.worktrees()

    def state():
        texts = {(tree / name).read_text() for name in NAMES}
        return (
            texts,
            user.git("status", "-s", cwd=tree),
            user.git("log", "-1", "--format=%s", cwd=tree),
        )

    (root / "slow").touch()
    user.discord.say(thread, "撤销本轮")
    await until((root / "waiting").exists, 60)
    assert [(tree / name).read_text() for name in ("a.dat", "c.dat")] == ["old\n", "new\n"]
    for pid in (user.bot.process.pid, *[child.pid for child in user.bot.children()]):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    await until(lambda: not user.bot.running)
    (root / "slow").unlink()
    await user.start(bind=False)

    undone = await user.sees(thread, "已撤销这一轮")
    assert state() == ({"old\n"}, "", "Add data")
    await user.say(thread, "还记得吗")
    history = user.agent.heard("还记得吗").history
    assert "记住暗号" in history and "改成紫色" not in history

    await user.say(thread, "!undo", "已撤销这一轮")
    await user.discord.click(undone, "恢复本轮")
    await user.sees(thread, "已恢复这一轮")
    assert state() == ({"new\n"}, "?? notes.txt", "数据")
    await user.say(thread, "现在呢")
    history = user.agent.heard("现在呢").history
    assert "改成紫色" in history and "还记得吗" not in history
    assert user.transcript().count("已撤销这一轮") == 2


async def test_undoing_a_compaction_brings_the_whole_conversation_back(user):
    await user.start()
    thread = user.thread()
    await user.say(thread, "记住暗号")
    await user.say(thread, "!cc /compact", "完成了")
    await user.say(thread, "!undo", "已撤销这一轮")
    await user.say(thread, "还记得吗")

    history = user.agent.heard("还记得吗").history
    assert "记住暗号" in history and not any("being continued" in text for text in history)
