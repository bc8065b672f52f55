"""A working day in a thread: the status message, steering, the queue, and slash commands."""

import json

from tests.agent import bash, said
from tests.rig import tool_use, until


def gate(user):
    """A tool call that lasts until the file that comes with it is made."""
    file = user.world.root / "open"
    return bash(f"until [ -e {file} ]; do sleep 0.1; done"), file


async def test_one_status_message_follows_the_work_and_ends_as_a_summary(user):
    todos = [
        {"content": "读代码", "status": "completed", "activeForm": "读"},
        {"content": "写测试", "status": "in_progress", "activeForm": "写"},
    ]
    wait, opened = gate(user)
    write = tool_use("Write", file_path="a.py", content="a = 1\n")
    user.agent.on("大活", tool_use("TodoWrite", todos=todos), write, wait, "做完了")
    await user.start(status_after="200ms", claude={"allowed_tools": ["Bash"]})
    thread = user.thread()
    request = user.discord.say(thread, "大活")
    status = await user.sees(thread, "Bash until")
    await until(lambda: "👀" in request.reactions)
    assert "✅ 读代码\n▶️ 写测试" in status.content and "<t:" in status.content

    behind = await user.say(thread, "下一件", "前面还有 1 个")
    await user.discord.click(behind, "撤回")
    opened.touch()
    await user.sees(thread, "做完了")
    await until(lambda: status.content.startswith("✅ 完成") and "已停止" in behind.content)

    assert "\n-# 上下文已用 " in status.content and not user.discord.controls(status)
    assert all(part in status.content for part in ("秒", "改动 1 个文件", "tokens", "约 $"))
    assert [m.content[:3] for m in user.discord.bot_messages(thread) if m.pinged] == ["做完了"]
    answer = await user.sees(thread, "做完了")
    await user.discord.select(answer, ["状态"])
    await user.sees(thread, "--resume", answer)
    await user.discord.click(answer, "看改动")
    changes = (await user.sees(thread, "第 1 轮改动", answer)).content
    assert "1 个文件，+1 −0" in changes and "+a = 1" in changes

    opened.unlink()
    await user.discord.click(await user.say(thread, "大活", "Bash until"), "停止")
    await until(lambda: not any("进行中" in shown for shown in user.shown(thread)))


async def test_a_steer_joins_the_running_turn_and_a_queued_request_can_be_withdrawn(user):
    wait, opened = gate(user)
    user.agent.on("大活", wait, "做完了")
    await user.start(status_after="200ms", claude={"allowed_tools": ["Bash"]})
    thread = user.thread()
    await user.say(thread, "大活", "Bash until")
    for line in ("不要了", "还要的", "!steer 顺便用 /tmp @a 做"):
        user.discord.say(thread, line)
    assert "1. 不要了\n2. 还要的" in (await user.say(thread, "!queue", "排队中的请求")).content
    await user.say(thread, "!queue 1", "已撤回")
    opened.touch()
    await user.sees(thread, "echo: 还要的")

    first, steered, last = user.agent.turns
    assert steered.tool_results and "顺便用 /tmp @a 做" in json.dumps(
        steered.body, ensure_ascii=False
    )
    assert (said(first), said(last)) == (["大活"], ["还要的"])


async def test_the_model_and_the_provider_are_switched_for_one_iteration(user):
    url = user.world.model.url
    user.env |= {"A_KEY": "key-of-provider-a", "B_KEY": "key-of-provider-b"}
    providers = [
        {"name": name, "base_url": url, "api_key_env": f"{name.upper()}_KEY", "model": f"{name}-1"}
        for name in "ab"
    ]

    def route():
        return user.agent.turns[-1].headers["x-api-key"][-1], user.agent.turns[-1].body["model"]

    await user.start(providers=providers, language="en")
    thread = user.thread("one")
    await user.say(thread, "!provider B", "Now using **b**")
    await user.say(thread, "!model b-large", "b-large")
    await user.say(thread, "hello")
    assert route() == ("b", "b-large")
    await user.say(user.thread("two"), "hello")
    assert route() == ("a", "a-1")


async def test_a_command_of_claude_codes_own_runs_only_on_purpose(user):
    commands = user.project / ".claude/commands"
    commands.mkdir(parents=True)
    (commands / "greet.md").write_text("Say hello to $ARGUMENTS")
    user.commit("Add a command")
    await user.start()
    thread = user.thread()
    await user.say(thread, "!cc /greet 小明", "echo: ")
    assert "Say hello to 小明" in "".join(user.agent.turns[-1].texts)

    await user.say(thread, "!cc /compact", "")
    await user.say(thread, "然后呢", "echo: ")
    assert "continued from a previous conversation" in "".join(user.agent.turns[-1].history)


async def test_the_everyday_commands_are_slash_commands_in_both_languages(user):
    discord = user.discord
    user.add_project("blog")
    await user.start(bind=False)
    [commands] = (await until(lambda: discord.commands)).values()
    named = {command["name"]: command["name_localizations"]["zh-CN"] for command in commands}
    assert {
        "bind",
        "iterations",
        "resume",
        "status",
        "stop",
        "diff",
        "finish",
        "help",
    } <= named.keys()
    assert (named["bind"], named["resume"]) == ("绑定项目", "继续")

    assert await discord.autocomplete(user.channel, "bind", project="SH") == ["shop"]
    await discord.slash(user.channel, "bind", project="shop")
    await user.sees(user.channel, "已绑定项目")
    thread = user.thread("cart")
    await user.say(thread, "你好")
    for command, shown in (("status", "空闲"), ("diff", "还没有改动"), ("stop", "没有在进行")):
        await discord.slash(thread, command)
        await user.sees(thread, shown)

    discord.delete(thread)
    [name] = await discord.autocomplete(user.channel, "resume", iteration="car")
    await discord.slash(user.channel, "resume", iteration=name)
    assert (await user.sees(user.channel, f"继续迭代 **{name}**")).channel.name == name


async def test_a_new_worktree_gets_its_included_files_and_is_set_up_first(user):
    (user.project / ".gitignore").write_text(".env\nready\n")
    (user.project / ".worktreeinclude").write_text(".env\n")
    user.commit("Keep .env out")
    (user.project / ".env").write_text("PORT=1\n")
    user.add_project("blog")
    user.agent.on("看看", bash("cat ready"), lambda r: r.tool_results[0])
    await user.start(projects={"shop": {"setup": "cp .env ready"}, "blog": {"worktree": False}})
    await user.say(user.thread(), "看看", "PORT=1")

    forum = user.discord.add_forum("blog")
    post = user.discord.post(forum, "改标题", "bind project blog")
    await user.say(post, "你好")
    assert "直接改项目目录" in user.shown(post)[1] and len(user.worktrees()) == 1
