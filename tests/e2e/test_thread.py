"""A working day in a thread: the status message, steering, the queue, and slash commands."""

import json

from tests.agent import bash, said
from tests.rig import tool_use, until


def gate(desk):
    """A tool call that lasts until the file that comes with it is made."""
    file = desk.world.root / "open"
    return bash(f"until [ -e {file} ]; do sleep 0.1; done"), file


async def test_one_status_message_follows_the_work_and_ends_as_a_summary(desk):
    todos = [
        {"content": "读代码", "status": "completed", "activeForm": "读"},
        {"content": "写测试", "status": "in_progress", "activeForm": "写"},
    ]
    wait, opened = gate(desk)
    write = tool_use("Write", file_path="a.py", content="a = 1\n")
    desk.agent.on("大活", tool_use("TodoWrite", todos=todos), write, wait, "做完了")
    await desk.start(status_after="200ms", claude={"allowed_tools": ["Bash"]})
    thread = desk.thread()
    request = desk.discord.say(thread, "大活")
    status = await desk.sees(thread, "Bash until")
    await until(lambda: "👀" in request.reactions)
    assert "✅ 读代码\n▶️ 写测试" in status.content and "<t:" in status.content

    behind = await desk.say(thread, "下一件", "前面还有 1 个")
    await desk.discord.click(behind, "撤回")
    opened.touch()
    await desk.sees(thread, "做完了")
    await until(lambda: status.content.startswith("✅ 完成") and "已停止" in behind.content)

    assert "\n" not in status.content and not desk.discord.controls(status)
    assert all(part in status.content for part in ("秒", "改动 1 个文件", "tokens", "约 $"))
    assert [m.content[:3] for m in desk.discord.bot_messages(thread) if m.pinged] == ["做完了"]
    changes = (await desk.say(thread, "!diff", "a.py")).content
    assert "1 file changed" in changes and "+a = 1" in changes

    opened.unlink()
    await desk.discord.click(await desk.say(thread, "大活", "Bash until"), "停止")
    await until(lambda: not any("进行中" in shown for shown in desk.shown(thread)))


async def test_a_steer_joins_the_running_turn_and_a_queued_request_can_be_withdrawn(desk):
    wait, opened = gate(desk)
    desk.agent.on("大活", wait, "做完了")
    await desk.start(status_after="200ms", claude={"allowed_tools": ["Bash"]})
    thread = desk.thread()
    await desk.say(thread, "大活", "Bash until")
    for line in ("不要了", "还要的", "!steer 顺便用 /tmp @a 做"):
        desk.discord.say(thread, line)
    assert "1. 不要了\n2. 还要的" in (await desk.say(thread, "!queue", "排队中的请求")).content
    await desk.say(thread, "!queue 1", "已撤回")
    opened.touch()
    await desk.sees(thread, "echo: 还要的")

    first, steered, last = desk.agent.turns
    assert steered.tool_results and "顺便用 /tmp @a 做" in json.dumps(
        steered.body, ensure_ascii=False
    )
    assert (said(first), said(last)) == (["大活"], ["还要的"])


async def test_the_model_and_the_provider_are_switched_for_one_iteration(desk):
    url = desk.world.model.url
    desk.env |= {"A_KEY": "key-of-provider-a", "B_KEY": "key-of-provider-b"}
    providers = [
        {"name": name, "base_url": url, "api_key_env": f"{name.upper()}_KEY", "model": f"{name}-1"}
        for name in "ab"
    ]

    def route():
        return desk.agent.turns[-1].headers["x-api-key"][-1], desk.agent.turns[-1].body["model"]

    await desk.start(providers=providers, language="en")
    thread = desk.thread("one")
    await desk.say(thread, "!provider B", "Now using **b**")
    await desk.say(thread, "!model b-large", "b-large")
    await desk.say(thread, "hello")
    assert route() == ("b", "b-large")
    await desk.say(desk.thread("two"), "hello")
    assert route() == ("a", "a-1")


async def test_a_command_of_claude_codes_own_runs_only_on_purpose(desk):
    commands = desk.project / ".claude/commands"
    commands.mkdir(parents=True)
    (commands / "greet.md").write_text("Say hello to $ARGUMENTS")
    desk.commit("Add a command")
    await desk.start()
    thread = desk.thread()
    await desk.say(thread, "!cc /greet 小明", "echo: ")
    assert "Say hello to 小明" in "".join(desk.agent.turns[-1].texts)

    await desk.say(thread, "!cc /compact", "")
    await desk.say(thread, "然后呢", "echo: ")
    assert "continued from a previous conversation" in "".join(desk.agent.turns[-1].history)


async def test_the_everyday_commands_are_slash_commands_in_both_languages(desk):
    discord = desk.discord
    desk.add_project("blog")
    await desk.start(bind=False)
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

    assert await discord.autocomplete(desk.channel, "bind", project="SH") == ["shop"]
    await discord.slash(desk.channel, "bind", project="shop")
    await desk.sees(desk.channel, "已绑定项目")
    thread = desk.thread("cart")
    await desk.say(thread, "你好")
    for command, shown in (("status", "空闲"), ("diff", "还没有改动"), ("stop", "没有在进行")):
        await discord.slash(thread, command)
        await desk.sees(thread, shown)

    discord.delete(thread)
    [name] = await discord.autocomplete(desk.channel, "resume", iteration="car")
    await discord.slash(desk.channel, "resume", iteration=name)
    assert (await desk.sees(desk.channel, f"继续迭代 **{name}**")).channel.name == name


async def test_a_new_worktree_gets_its_included_files_and_is_set_up_first(desk):
    (desk.project / ".gitignore").write_text(".env\nready\n")
    (desk.project / ".worktreeinclude").write_text(".env\n")
    desk.commit("Keep .env out")
    (desk.project / ".env").write_text("PORT=1\n")
    desk.add_project("blog")
    desk.agent.on("看看", tool_use("Read", file_path="ready"), lambda r: r.tool_results[0])
    await desk.start(projects={"shop": {"setup": "cp .env ready"}, "blog": {"worktree": False}})
    await desk.say(desk.thread(), "看看", "PORT=1")

    forum = desk.discord.add_forum("blog")
    post = desk.discord.post(forum, "改标题", "bind project blog")
    await desk.say(post, "你好")
    assert "直接改项目目录" in desk.shown(post)[1] and len(desk.worktrees()) == 1
