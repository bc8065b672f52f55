"""From binding to a first command in a prepared worktree, with the real `claude`."""

from tests import projects
from tests.agent import bash
from tests.rig import tool_use


async def test_a_proposed_setup_that_fails_pauses_the_turn_until_it_is_retried(user):
    env = user.world.env()
    makefile = "setup:\n\tgrep ONLINE .env\n\techo installed > ready\ntest:\n\ttest -f ready\n"
    projects.commit(user.project, env, {"Makefile": makefile}, "Add a Makefile")
    projects.add_ignored_files(user.project, env)
    read = tool_use("Read", file_path="README.md")
    user.agent.on("看看", read, bash("cat ready"), bash("cat ready"), lambda r: r.tool_results[0])
    await user.start()
    card = await user.sees(user.channel, "make setup")
    await user.discord.click(card, "采用")
    await user.sees(user.channel, "设置已生效")

    held = await user.say(thread := user.thread(), "看看", "请求已保留")
    assert len(user.agent.turns) == 2
    [worktree] = user.worktrees()
    with (worktree / ".env").open("a") as copy:
        copy.write("ONLINE=1\n")
    await user.discord.click(held, "重试")

    await user.sees(thread, "installed", held)
