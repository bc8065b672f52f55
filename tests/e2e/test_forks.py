"""Forking, abandoning and deleting a thread, with the bot killed in the middle of each."""

from tests.agent import bash
from tests.rig import tool_use, until

BASH = {"allowed_tools": ["Bash", "Write"]}


async def test_a_killed_fork_is_made_once_and_cannot_edit_the_original(user):
    thread, began = user.thread("login"), user.world.root / "began"
    user.agent.on("work", bash("echo 1 > a; git add a; git commit -qm a; echo 2 > b"), "made")
    await user.start(claude=BASH)
    await user.say(thread, "work", "made")
    [old] = user.worktrees()
    hook = user.project / ".git/hooks/post-checkout"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntest -e {began} || {{ touch {began}; sleep 600; }}\n")
    hook.chmod(0o755)

    user.discord.say(thread, "!fork redis")
    await until(began.exists, 60)
    await user.bot.restart()

    await user.sees(thread, "已分出新迭代")
    [second] = (one for one in user.discord.threads(user.channel) if one is not thread)
    await user.say(thread, "only in the original")
    edits = tool_use("Write", file_path=f"{old}/c", content="3"), bash(f"echo 3 > {old}/b")
    user.agent.on("try", *edits, bash("cat a b > c"), "tried")
    await user.say(second, "try", "tried")
    [new] = set(user.worktrees()) - {old}
    assert (new / "c").read_text() == "1\n2\n"
    assert (old / "b").read_text() == "2\n" and not (old / "c").exists()
    heard = str(user.agent.turns[-1].body["messages"])
    assert "made" in heard and "only in the original" not in heard
    assert heard.count("NOT RUN") == 2
    await user.say(thread, "and again")
    assert "tried" not in str(user.agent.turns[-1].body["messages"])


async def test_abandoned_work_stays_stopped_and_a_deleted_thread_is_noticed_after_a_kill(user):
    thread, trace = user.thread("login"), user.world.root / "trace"
    user.agent.on("work", bash(f"echo 1 > a; echo ran >> {trace}; trap '' TERM; sleep 600"), "made")
    await user.start(claude=BASH)
    user.discord.say(thread, "work")
    await until(trace.exists, 60)
    [worktree] = user.worktrees()

    await user.say(thread, "放弃迭代", "已放弃")
    await user.bot.restart()
    await user.say(user.channel, "列出迭代", "已放弃")
    await user.say(user.channel, f"继续{worktree.name}", "已回到")
    await user.say(thread, "hello")
    assert (worktree / "a").exists() and trace.read_text() == "ran\n"

    live = user.thread("other")
    await user.say(live, "hi")
    user.discord.delete(live)
    await user.sees(user.channel, "-other** 的子区被删了")
    await user.bot.kill()
    user.discord.delete(thread)
    await user.bot.start()
    await user.sees(user.channel, "-login** 的子区被删了")
    listed = await user.say(user.channel, "列出迭代", "个迭代")
    assert listed.content.count("已归档") == 2
