"""Binding, iterating and resuming, through real discord.py, the real `claude` and real git."""

import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.agent import bash, ours, said
from tests.rig import CLAUDE, Reply, text, tool_use, until
from tests.rig.world import _alive as is_alive


def name_in(receipt):
    return re.search(r"\*\*(\d{4}-\S+)\*\*", receipt.content)[1]


async def test_a_channel_is_bound_to_a_known_project_and_to_nothing_else(desk):
    await desk.start(bind=False)
    desk.discord.say(desk.channel, "写个功能")
    desk.discord.say(desk.channel, "状态")
    await desk.say(desk.channel, "帮助", "还没有绑定项目")
    await desk.say(desk.channel, "绑定项目 ../home", "没有找到项目")
    assert "`shop`" in (await desk.say(desk.channel, "绑定项目 shpo", "没有找到项目")).content
    assert "`shop`" in (await desk.say(desk.channel, "绑定项目", "请带上名称")).content
    await desk.say(
        desk.channel, f"{desk.discord.bot.mention} 綁定專案　`Shop`。", "已绑定项目 **shop**"
    )

    assert len(desk.shown(desk.channel)) == 5
    assert not desk.world.model.requests


async def test_a_first_request_makes_an_iteration_and_follow_ups_share_its_session(desk):
    desk.agent.on(
        "重写登录",
        tool_use("Write", file_path="login.py", content="print('hi')\n"),
        bash("git add login.py && git commit -m 'Add login'"),
        "写好了",
    )
    await desk.start(timezone="Pacific/Kiritimati")
    days = [datetime.now(ZoneInfo("Pacific/Kiritimati")).date()]
    thread = desk.thread("登录 rebuild")
    receipt = await desk.say(thread, "重写登录", "新迭代")
    days.append(datetime.now(ZoneInfo("Pacific/Kiritimati")).date())
    await desk.sees(thread, "写好了")

    name, [worktree] = name_in(receipt), desk.worktrees()
    assert name in [f"{day}-denglu-rebuild" for day in days]
    assert all(
        part in receipt.content
        for part in (f"features/{name}/", f"iteration/{name}", f"继续{name}")
    )
    assert (worktree / "features" / name).is_dir()
    assert desk.git("show", f"iteration/{name}:login.py") == "print('hi')"
    assert not desk.git("status", "--porcelain") and not (desk.project / "login.py").exists()

    desk.discord.rename(thread, "别的名字")
    before = len(desk.shown(thread))
    answer = await desk.say(thread, "继续把测试补完")
    assert desk.shown(thread)[before:] == [answer.content]
    assert answer.pinged == [desk.discord.owner]
    assert "重写登录" in desk.agent.turns[-1].history
    assert desk.worktrees() == [worktree]


async def test_requests_reach_the_model_byte_for_byte_and_in_order(desk):
    (desk.project / "notes.txt").write_text("not to be read")
    desk.commit("Add notes")
    requests = [
        "/clear",
        "@notes.txt 看看",
        "一\r\n  二 \n\n三",
        "!important",
        "绑定项目的逻辑有bug",
    ]
    paste = "长文\r\n" * 40_000
    await desk.start()
    thread = desk.thread()
    for request in requests:
        desk.discord.say(thread, request)
    desk.discord.say(thread, attachments=[desk.discord.file("message.txt", paste.encode(), None)])
    await desk.sees(thread, "echo: 长文")

    assert [said(turn) for turn in desk.agent.turns] == [[one] for one in (*requests, paste)]
    assert "not to be read" not in json.dumps(desk.agent.turns[-1].body)


async def test_a_long_answer_comes_whole_with_valid_fences_and_pings_only_the_requester(desk):
    lines = [f"value_{n} = '第 {n} 行'" for n in range(300)]
    answer = "\n".join(
        [
            f"@everyone {desk.discord.stranger.mention}",
            "```python",
            *lines,
            "```",
            "字" * 5000,
            "完",
        ]
    )
    desk.agent.on("写很多", answer)
    await desk.start()
    thread = desk.thread()
    desk.discord.say(thread, "写很多")
    last = await desk.discord.wait_for(thread, lambda message: message.attachments, 60)

    parts = desk.discord.bot_messages(thread)[1:]
    whole = "\n".join(part.content for part in parts)
    assert re.findall(r"value_.*", whole) == lines and whole.count("字") == 5000
    assert all(part.content.count("```") % 2 == 0 for part in parts)
    assert [part.pinged for part in parts] == [[]] * (len(parts) - 1) + [[desk.discord.owner]]
    assert not any(part.pinged_everyone for part in parts)
    assert [(file.filename, file.data.decode()) for file in last.attachments] == [
        ("answer.md", answer)
    ]


async def test_project_chat_only_reads_and_hands_work_over_to_a_thread(desk):
    def work_or_hand_over(request):
        is_chat = "mcp__chat_bridge__start_iteration" in request.tools
        return ours("start_iteration", title="改首页") if is_chat else "首页改好了"

    desk.agent.on("偷偷写", tool_use("Write", file_path="x.txt", content="x"), "写不了")
    desk.agent.on("把首页改成蓝色", work_or_hand_over, "好")
    await desk.start()
    answer = await desk.say(desk.channel, "偷偷写个文件", "写不了")
    assert not (desk.project / "x.txt").exists() and not desk.worktrees()

    request = desk.discord.say(desk.channel, "把首页改成蓝色")
    done = await desk.sees(desk.channel, "首页改好了")
    assert done.channel is request.thread and done.channel.name == "改首页"
    assert "gai" in name_in(await desk.sees(done.channel, "新迭代"))
    in_thread = next(
        turn for turn in desk.agent.turns if "mcp__chat_bridge__send_file" in turn.tools
    )
    assert said(in_thread)[0] == "把首页改成蓝色"

    await desk.discord.click(answer, "开为迭代")
    await until(lambda: any((tree / "x.txt").exists() for tree in desk.worktrees()), 60)
    assert len(desk.worktrees()) == 2


async def test_old_work_is_listed_and_taken_up_by_name(desk):
    old = desk.project / "features/2026-01-05-old-cart"
    old.mkdir(parents=True)
    (old / "REQ.md").write_text("购物车")
    await desk.start()
    first = desk.thread("登录重构")
    name = name_in(await desk.say(first, "第一步", "新迭代"))
    await desk.sees(first, "echo: 第一步")

    listing = (await desk.say(desk.channel, "列出迭代", "2 个迭代")).content
    assert all(part in listing for part in (name, old.name, f"<#{first.id}>", "已归档"))
    assert name in (await desk.say(desk.channel, f"继续{name}x", "没有找到迭代")).content

    again = await desk.say(desk.channel, "继续登录重构\n第二步", "echo: 第二步")
    assert again.channel is first and "第一步" in desk.agent.turns[-1].history

    second = desk.thread("随便")
    await desk.say(second, "resume denglu-chonggou", f"继续迭代 **{name}**")
    await desk.say(second, "第三步")
    assert "第二步" in desk.agent.turns[-1].history

    receipt = await desk.say(desk.channel, "继续old-cart", f"**{old.name}**")
    assert receipt.channel.name == old.name
    assert (desk.worktrees()[0] / "features" / old.name / "REQ.md").read_text() == "购物车"


async def test_a_session_from_a_terminal_is_attached_and_status_leads_back_to_it(desk):
    desk.configure()
    session = json.loads((await desk.shell("relay", stdin="在终端里说的")).stdout)["session_id"]
    await desk.start()
    thread = desk.thread()
    await desk.say(thread, f"resume:{session}", "已接上会话")
    await desk.say(thread, "接着来")
    assert "在终端里说的" in desk.agent.turns[-1].history

    status = await desk.say(thread, "状态", "空闲")
    assert f"cd {desk.worktrees()[0]} && {CLAUDE} --resume {session}" in status.content

    await desk.say(thread, "新会话", "新会话")
    await desk.say(thread, "从头来")
    assert "接着来" not in desk.agent.turns[-1].history
    assert "echo: 接着来" in desk.agent.turns[-1].system


async def test_a_plain_directory_works_in_place_and_a_thread_has_its_starter_as_context(desk):
    notes = desk.world.work / "笔记"
    notes.mkdir()
    desk.agent.on("记一下", tool_use("Write", file_path="a.txt", content="a"), "记好了")
    earlier = desk.discord.say(desk.channel, "昨天的报错", author=desk.discord.stranger)
    await desk.start(bind=False)
    await desk.say(desk.channel, "绑定项目笔记", "已绑定")
    thread = desk.discord.open_thread(earlier, "../🚀")
    await desk.say(thread, "记一下", "记好了")

    assert "直接改项目目录" in desk.shown(thread)[0] and (notes / "a.txt").exists()
    request, context = said(desk.agent.turns[0])
    assert request == "记一下" and "another person's" in context and "> 昨天的报错" in context


async def test_stop_ends_the_run_with_its_children_and_cancels_the_queue(desk):
    desk.agent.on("慢活", bash("sleep 600"))
    await desk.start(claude={"allowed_tools": ["Bash"]})
    thread = desk.thread()
    desk.discord.say(thread, "慢活")
    [sleeper] = await until(lambda: desk.children("600"), 60)
    desk.discord.say(thread, "排在后面")
    await desk.say(thread, "停止", "共取消 2 个")
    await until(lambda: not is_alive(sleeper), 60)

    await desk.say(thread, "换个事")
    assert "慢活" in "".join(desk.agent.turns[-1].history)
    assert "排在后面" not in "".join(desk.agent.turns[-1].history)


async def test_iterations_run_side_by_side_up_to_the_limit(desk):
    desk.agent.on("等着", Reply([text("…")], stall_after=1))
    await desk.start(claude={"max_parallel": 2})
    one, two, three = (desk.thread(f"t{n}") for n in range(3))
    for thread in (one, two):
        desk.discord.say(thread, "等着")
    await until(lambda: len(desk.agent.turns) == 2, 60)
    await desk.say(three, "轮到我", "新迭代")
    await desk.say(three, "状态", "排队中")
    assert len(desk.agent.turns) == 2 and len(desk.agent.probes) == 1

    await desk.say(one, "停止", "已停止")
    await desk.sees(three, "echo: 轮到我")


async def test_an_idle_session_is_reset_and_an_idle_thread_archived_across_a_restart(desk):
    await desk.start(lifetimes={"session_idle": "2s", "thread_idle": "4s"})
    thread = desk.thread()
    await desk.say(thread, "我们用 Redis")
    await desk.bot.restart()
    await until(lambda: thread.archived and not desk.worktrees(), 60)
    assert [line[0] for line in desk.shown(thread)] == ["📌", "e", "💤", "🗄"]

    await desk.say(thread, "继续")
    turn = desk.agent.turns[-1]
    assert said(turn) == ["继续"] and "我们用 Redis" not in turn.history
    assert "Hand-off" in turn.system and "我们用 Redis" in turn.system
    assert re.search(r"Primary working directory: \S+/worktrees/", json.dumps(turn.body))
