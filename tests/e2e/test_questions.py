"""The clarify loop and approvals, through real discord.py and the real `claude`."""

import json
import re

from tests.agent import ask, bash, question, said
from tests.rig import Reply, text, tool_use, until


def agents(desk):
    return desk.children("--verbose")


async def test_ten_rounds_of_questions_survive_a_kill_and_stay_in_one_session(desk):
    desk.agent.on("设计缓存", Reply([text("有个岔路。"), ask("第 1 问？")]))
    for n in range(1, 10):
        desk.agent.on(
            f"答{n}。", ask(question(f"第 {n + 1} 问？", (f"答{n + 1}。（推荐）", "别的")))
        )
    desk.agent.on("答10。", "定下来了")
    await desk.start()
    thread = desk.thread()
    first = await desk.say(thread, "设计缓存", "第 1 问")
    assert first.pinged == [desk.discord.owner] and "Recommended" in desk.agent.turns[0].system
    assert all(s in first.content for s in ("有个岔路", "Redis（推荐）", "what SQLite leads to"))
    await until(lambda: not agents(desk))

    await desk.discord.submit(await desk.discord.click(first, "其他"), "答1。\n两个都要")
    for n in range(2, 11):
        card = await desk.sees(thread, f"第 {n} 问")
        if n == 5:
            await desk.bot.restart()
        if n % 2:
            await desk.discord.click(card, f"答{n}。")
        else:
            desk.discord.say(thread, f"答{n}。 打字的")
    await desk.sees(thread, "定下来了")

    ours = [t for t in desk.agent.turns[-1].history if t.startswith(("设计", "答"))]
    later = [f"答{n}。（推荐）" if n % 2 else f"答{n}。 打字的" for n in range(2, 11)]
    assert ours == ["设计缓存", "答1。\n两个都要", *later]
    await until(lambda: not any(map(desk.discord.controls, desk.discord.bot_messages(thread))))
    assert "你的回答：答1。 两个都要" in first.content


async def test_every_question_is_shown_and_a_second_click_changes_nothing(desk):
    several = question("要哪些？", ("登录", "注册", "找回"), multi=True)
    desk.agent.on("开工", Reply([ask("用哪种缓存？"), ask(several)]))
    await desk.start()
    thread = desk.thread()
    cache = await desk.say(thread, "开工", "1/2 用哪种缓存")
    parts = await desk.sees(thread, "2/2 要哪些")
    desk.discord.say(thread, "!send 之后再说")

    desk.discord.rest.hang(1, "PATCH .*/messages/")  # so that the buttons stay on the screen
    await desk.discord.click(cache, "SQLite")
    await desk.discord.click(cache, "Redis")
    await desk.sees(thread, "已经回答过了")
    await desk.discord.select(parts, ["找回", "登录"])
    await desk.sees(thread, "echo: 之后再说")

    answer = "用哪种缓存？\n→ SQLite\n\n要哪些？\n→ 登录, 找回"
    assert [said(turn) for turn in desk.agent.turns] == [["开工"], [answer], ["之后再说"]]


async def test_approvals_are_given_once_or_for_good_or_refused_with_a_reason(desk):
    def report(request):
        return f"结果 {request.tool_results[0]}"

    for word in ("一", "二", "三", "四"):
        desk.agent.on(word, bash("npm install left-pad"), report)
    tools = desk.world.root / "bin"
    tools.mkdir()
    (tools / "npm").write_text("#!/bin/sh\necho ran >> ran.txt; echo installed\n")
    (tools / "npm").chmod(0o755)
    desk.env["PATH"] = f"{tools}:{desk.world.env()['PATH']}"
    await desk.start()
    thread = desk.thread()

    card = await desk.say(thread, "一", "npm install left-pad")
    assert "`Bash(npm install *)`" in card.content
    await desk.say(thread, "别装，用标准库", "结果 别装，用标准库")
    [worktree] = desk.worktrees()
    assert not (worktree / "ran.txt").exists()

    await desk.say(thread, "二", "🔐")
    await desk.say(thread, "ＯＫ。", "结果 installed")
    await desk.discord.click(await desk.say(thread, "三", "🔐"), "总是允许")
    await until(lambda: sum("结果 installed" in shown for shown in desk.shown(thread)) == 2, 60)
    assert (worktree / "ran.txt").read_text() == "ran\n" * 2

    other = desk.thread("another")
    await desk.say(other, "四", "结果 installed")
    assert not any("🔐" in shown for shown in desk.shown(other))
    assert not desk.git("status", "--porcelain", "--ignored", "--", ".claude")


async def test_a_late_approval_runs_its_command_once_after_the_process_has_gone(desk):
    command = bash("python3 -c \"open('ran.txt', 'a').write('x')\"")
    desk.agent.on("跑一下", command)
    desk.agent.on("It has not run yet", command, command, "跑完了")
    await desk.start(claude={"approval_hold": "100ms"})
    thread = desk.thread()
    card = await desk.say(thread, "跑一下", "🔐")
    await until(lambda: not agents(desk), 60)
    await desk.bot.restart()

    await desk.discord.click(card, "允许")
    await desk.sees(thread, "🔐", after=card)  # the same call again is a new question
    assert (desk.worktrees()[0] / "ran.txt").read_text() == "x"


async def test_nothing_is_edited_until_the_plan_is_approved(desk):
    def write_plan(request):
        path = re.search(r"[\w/.-]+/plans/[\w-]+\.md", json.dumps(request.body))[0]
        return tool_use("Write", file_path=path, content="先建表，再写接口。")

    edit = tool_use("Write", file_path="api.py", content="")
    desk.agent.on("做接口", write_plan, tool_use("ExitPlanMode"), edit, "做完了")
    await desk.start(claude={"permission_mode": "plan"})
    thread = desk.thread()
    card = await desk.say(thread, "做接口", "先建表，再写接口。")
    assert "计划" in card.content and not (desk.worktrees()[0] / "api.py").exists()

    await desk.say(thread, "可以", "做完了")
    assert (desk.worktrees()[0] / "api.py").exists()


async def test_a_stranger_can_neither_write_nor_click_nor_reach_the_model(desk):
    discord, stranger = desk.discord, desk.discord.stranger
    desk.agent.on("开工", ask("用哪种缓存？"))
    await desk.start()
    bait = discord.say(desk.channel, "STRANGER in the channel", author=stranger)
    thread = discord.open_thread(bait, "STRANGER's title", author=stranger)
    discord.say(thread, "STRANGER first", author=stranger)
    card = await desk.say(thread, "开工", "用哪种缓存")

    discord.say(thread, "STRANGER's answer", author=stranger)
    discord.say(thread, "停止", author=stranger)
    await until(lambda: discord.commands)
    form = await discord.click(card, "其他", author=stranger)
    click = await discord.click(card, "SQLite", author=stranger)
    stop = await discord.slash(thread, "stop", author=stranger)
    assert form.modal is None
    assert all("只有机器人的主人" in tried.original.content for tried in (form, click, stop))
    assert await discord.autocomplete(thread, "bind", stranger, project="") == []

    await desk.say(thread, "Redis")
    assert [said(turn) for turn in desk.agent.turns] == [["开工"], ["Redis"]]
    assert "stranger" not in json.dumps([r.body for r in desk.world.model.requests]).lower()
