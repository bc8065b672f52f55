"""The clarify loop and approvals, through real discord.py and the real `claude`."""

import json
import re

from tests.agent import ask, bash, question, said
from tests.rig import Reply, text, tool_use, until


def agents(user):
    return user.children("--verbose")


async def test_ten_rounds_of_questions_survive_a_kill_and_stay_in_one_session(user):
    user.agent.on("设计缓存", Reply([text("有个岔路。"), ask("第 1 问？")]))
    for n in range(1, 10):
        user.agent.on(
            f"答{n}。", ask(question(f"第 {n + 1} 问？", (f"答{n + 1}。（推荐）", "别的")))
        )
    user.agent.on("答10。", "定下来了")
    await user.start()
    thread = user.thread()
    first = await user.say(thread, "设计缓存", "第 1 问")
    assert first.pinged == [user.discord.owner] and "Recommended" in user.agent.turns[0].system
    assert all(s in first.content for s in ("有个岔路", "Redis（推荐）", "what SQLite leads to"))
    waiting = agents(user)

    await user.discord.submit(await user.discord.click(first, "其他"), "答1。\n两个都要")
    for n in range(2, 11):
        card = await user.sees(thread, f"第 {n} 问")
        if n == 5:
            assert agents(user) == waiting  # one process has had every answer so far
            await user.bot.restart()
        if n % 2:
            await user.discord.click(card, f"答{n}。")
        else:
            user.discord.say(thread, f"答{n}。 打字的")
    await user.sees(thread, "定下来了")

    ours = [t for t in user.agent.turns[-1].history if t.startswith(("设计", "答"))]
    later = [f"答{n}。（推荐）" if n % 2 else f"答{n}。 打字的" for n in range(2, 11)]
    assert ours == ["设计缓存", "答1。\n两个都要", *later]
    await until(lambda: not any(map(user.discord.controls, user.discord.bot_messages(thread))))
    assert "你的回答：答1。 两个都要" in first.content


async def test_every_question_is_shown_and_a_second_click_changes_nothing(user):
    several = question("要哪些？", ("登录", "注册", "找回"), multi=True)
    user.agent.on("开工", Reply([ask("用哪种缓存？"), ask(several)]))
    await user.start()
    thread = user.thread()
    cache = await user.say(thread, "开工", "1/2 用哪种缓存")
    parts = await user.sees(thread, "2/2 要哪些")
    user.discord.say(thread, "!send 之后再说")

    user.discord.rest.hang(1, "PATCH .*/messages/")  # so that the buttons stay on the screen
    await user.discord.click(cache, "SQLite")
    await user.discord.click(cache, "Redis")
    await user.sees(thread, "已经回答过了")
    await user.discord.select(parts, ["找回", "登录"])
    await user.sees(thread, "echo: 之后再说")

    answer = "用哪种缓存？\n→ SQLite\n\n要哪些？\n→ 登录, 找回"
    assert [said(turn) for turn in user.agent.turns] == [["开工"], [answer], ["之后再说"]]


async def test_approvals_are_given_once_or_for_good_or_refused_with_a_reason(user):
    def report(request):
        return f"结果 {request.tool_results[0]}"

    for word in ("一", "二", "三", "四"):
        user.agent.on(word, bash("npm install left-pad"), report)
    tools = user.world.root / "bin"
    tools.mkdir()
    (tools / "npm").write_text("#!/bin/sh\necho ran >> ran.txt; echo installed\n")
    (tools / "npm").chmod(0o755)
    user.env["PATH"] = f"{tools}:{user.world.env()['PATH']}"
    await user.start()
    thread = user.thread()

    card = await user.say(thread, "一", "npm install left-pad")
    assert "`npm install`" in card.content
    await user.say(thread, "别装，用标准库", "结果 别装，用标准库")
    [worktree] = user.worktrees()
    assert not (worktree / "ran.txt").exists()

    await user.say(thread, "二", "🔐")
    await user.say(thread, "ＯＫ。", "结果 installed")
    await user.discord.click(await user.say(thread, "三", "🔐"), "总是允许")
    await until(lambda: sum("结果 installed" in shown for shown in user.shown(thread)) == 2, 60)
    assert (worktree / "ran.txt").read_text() == "ran\n" * 2

    other = user.thread("another")
    await user.say(other, "四", "结果 installed")
    assert not any("🔐" in shown for shown in user.shown(other))
    assert not user.git("status", "--porcelain", "--ignored", "--", ".claude")


async def test_a_late_approval_runs_its_command_once_after_the_process_has_gone(user):
    command = bash("python3 -c \"open('ran.txt', 'a').write('x')\"")
    user.agent.on("跑一下", command)
    user.agent.on("It has not run yet", command, command, "跑完了")
    await user.start(claude={"approval_hold": "100ms"})
    thread = user.thread()
    card = await user.say(thread, "跑一下", "🔐")
    await until(lambda: not agents(user), 60)
    await user.bot.restart()

    await user.discord.click(card, "允许")
    await user.sees(thread, "🔐", after=card)  # the same call again is a new question
    assert (user.worktrees()[0] / "ran.txt").read_text() == "x"


async def test_nothing_is_edited_until_the_plan_is_approved(user):
    def write_plan(request):
        path = re.search(r"[\w/.-]+/plans/[\w-]+\.md", json.dumps(request.body))[0]
        return tool_use("Write", file_path=path, content="先建表，再写接口。")

    edit = tool_use("Write", file_path="api.py", content="")
    user.agent.on("做接口", write_plan, tool_use("ExitPlanMode"), edit, "做完了")
    await user.start(claude={"permission_mode": "plan"})
    thread = user.thread()
    card = await user.say(thread, "做接口", "先建表，再写接口。")
    assert "计划" in card.content and not (user.worktrees()[0] / "api.py").exists()

    await user.say(thread, "可以", "做完了")
    assert (user.worktrees()[0] / "api.py").exists()


async def test_a_stranger_can_neither_write_nor_click_nor_reach_the_model(user):
    discord, stranger = user.discord, user.discord.stranger
    user.agent.on("开工", ask("用哪种缓存？"))
    await user.start()
    bait = discord.say(user.channel, "STRANGER in the channel", author=stranger)
    thread = discord.open_thread(bait, "STRANGER's title", author=stranger)
    discord.say(thread, "STRANGER first", author=stranger)
    card = await user.say(thread, "开工", "用哪种缓存")

    discord.say(thread, "STRANGER's answer", author=stranger)
    discord.say(thread, "停止", author=stranger)
    await until(lambda: discord.commands)
    form = await discord.click(card, "其他", author=stranger)
    click = await discord.click(card, "SQLite", author=stranger)
    stop = await discord.slash(thread, "stop", author=stranger)
    assert form.modal is None
    assert all("只有机器人的主人" in tried.original.content for tried in (form, click, stop))
    assert await discord.autocomplete(thread, "bind", stranger, project="") == []

    await user.say(thread, "Redis")
    assert [said(turn) for turn in user.agent.turns] == [["开工"], ["Redis"]]
    assert "stranger" not in json.dumps([r.body for r in user.world.model.requests]).lower()
