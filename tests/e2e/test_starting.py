"""From an empty channel to a project, and from a terminal to a thread."""

import json

from tests.rig import CLAUDE


async def test_a_new_projects_terminal_session_goes_on_in_a_thread_with_its_files(user):
    await user.start(bind=False)
    await user.discord.click(await user.say(user.channel, "绑定项目 博客", "没有找到"), "新建项目")
    await user.sees(user.channel, "📌")
    project = user.world.work / "博客"
    (project / "cart.py").write_text("half done\n")
    argv = [CLAUDE, "-p", "--output-format=json"]
    done = await user.world.run(argv, {}, project, "做一个购物车".encode())
    [transcript] = user.world.home.glob(
        f".claude/*/*/{json.loads(done.stdout)['session_id']}.jsonl"
    )
    thread = user.thread()
    await user.say(thread, "resume:", "没有终端会话")
    # This is how a transcript says that a person began it.
    transcript.write_text(transcript.read_text().replace('"sdk-cli"', '"cli"'))

    await user.discord.select(await user.say(thread, "resume:", "哪个终端会话"), ["做一个购物车"])
    await user.discord.click(await user.sees(thread, "cart.py"), "复制进来")
    await user.sees(thread, "已把 1 个文件")
    await user.say(thread, "接着做")

    assert "做一个购物车" in user.agent.turns[-1].history
    assert (user.worktrees()[0] / "cart.py").read_text() == "half done\n"
