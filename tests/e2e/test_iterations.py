"""Binding, iterating and resuming, through real discord.py, the real `claude` and real git."""

import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.agent import bash, ours, said
from tests.rig import CLAUDE, Reply, text, tool_use, until
from tests.rig.world import _alive as is_alive


def clean_name(receipt):
    return re.search(r"\*\*(\d{4}-\S+)\*\*", receipt.content)[1]


async def test_a_channel_is_bound_to_a_known_project_and_to_nothing_else(user):
    await user.start(bind=False)
    user.discord.say(user.channel, "写个功能")
    user.discord.say(user.channel, "状态")
    user.discord.say(user.channel, "帮助")
    await user.say(user.channel, "绑定项目 ../home", "没有找到项目")
    assert "`shop`" in (await user.say(user.channel, "绑定项目 shpo", "没有找到项目")).content
    assert "`shop`" in (await user.say(user.channel, "绑定项目", "请带上名称")).content
    await user.say(
        user.channel, f"{user.discord.bot.mention} 綁定專案　`Shop`。", "已绑定项目 **shop**"
    )
    await user.sees(user.discord.direct_message("你好"), "不处理私信")

    assert ["还没有绑定" in text for text in user.shown(user.channel)] == [True] * 3 + [False] * 4
    assert not user.world.model.requests


async def test_a_first_request_makes_an_iteration_and_follow_ups_share_its_session(user):
    user.agent.on(
        "重写登录",
        tool_use("Write", file_path="login.py", content="print('hi')\n"),
        bash("git add login.py && git commit -m 'Add login'"),
        "写好了",
    )
    await user.start(timezone="Pacific/Kiritimati", claude={"allowed_tools": ["Bash(git *)"]})
    days = [datetime.now(ZoneInfo("Pacific/Kiritimati")).date()]
    thread = user.thread("登录 rebuild")
    receipt = await user.say(thread, "重写登录", "新迭代")
    days.append(datetime.now(ZoneInfo("Pacific/Kiritimati")).date())
    await user.sees(thread, "写好了")

    name, [worktree] = clean_name(receipt), user.worktrees()
    assert name in [f"{day}-denglu-rebuild" for day in days]
    assert all(
        part in receipt.content
        for part in (f"features/{name}/", f"iteration/{name}", f"继续{name}")
    )
    assert (worktree / "features" / name).is_dir()
    assert user.git("show", f"iteration/{name}:login.py") == "print('hi')"
    assert not user.git("status", "--porcelain") and not (user.project / "login.py").exists()

    user.discord.rename(thread, "别的名字")
    before = len(user.shown(thread))
    answer = await user.say(thread, "继续把测试补完")
    assert user.shown(thread)[before:] == [answer.content]
    assert answer.pinged == [user.discord.owner]
    assert "重写登录" in user.agent.turns[-1].history
    assert user.worktrees() == [worktree]


async def test_requests_reach_the_model_byte_for_byte_and_in_order(user):
    (user.project / "notes.txt").write_text("not to be read")
    user.commit("Add notes")
    requests = [
        "/clear",
        "@notes.txt 看看",
        "一\r\n  二 \n\n三",
        "!important",
        "绑定项目的逻辑有bug",
    ]
    paste = "长文\r\n" * 40_000
    await user.start()
    thread = user.thread()
    for request in requests:
        user.discord.say(thread, request)
    user.discord.say(thread, attachments=[user.discord.file("message.txt", paste.encode(), None)])
    await user.sees(thread, "echo: 长文")

    assert [said(turn) for turn in user.agent.turns] == [[one] for one in (*requests, paste)]
    assert "not to be read" not in json.dumps(user.agent.turns[-1].body)


async def test_a_long_answer_comes_whole_with_valid_fences_and_pings_only_the_requester(user):
    lines = [f"value_{n} = '第 {n} 行'" for n in range(300)]
    answer = "\n".join(
        [
            f"@everyone {user.discord.stranger.mention}",
            "```python",
            *lines,
            "```",
            "字" * 5000,
            "完",
        ]
    )
    user.agent.on("写很多", answer)
    await user.start()
    thread = user.thread()
    user.discord.say(thread, "写很多")
    last = await user.discord.wait_for(thread, lambda message: message.attachments, 60)

    parts = user.discord.bot_messages(thread)[1:]
    whole = "\n".join(part.content for part in parts)
    assert re.findall(r"value_.*", whole) == lines and whole.count("字") == 5000
    assert all(part.content.count("```") % 2 == 0 for part in parts)
    assert [part.pinged for part in parts] == [[]] * (len(parts) - 1) + [[user.discord.owner]]
    assert not any(part.pinged_everyone for part in parts)
    assert [(file.filename, file.data.decode()) for file in last.attachments] == [
        ("answer.md", answer)
    ]


async def test_project_chat_only_reads_and_hands_work_over_to_a_thread(user):
    def work_or_hand_over(request):
        is_chat = "mcp__chat_bridge__start_iteration" in request.tools
        return ours("start_iteration", title="改首页") if is_chat else "首页改好了"

    user.agent.on("偷偷写", tool_use("Write", file_path="x.txt", content="x"), "写不了")
    user.agent.on("把首页改成蓝色", work_or_hand_over, "好")
    await user.start()
    answer = await user.say(user.channel, "偷偷写个文件", "写不了")
    assert not (user.project / "x.txt").exists() and not user.worktrees()

    request = user.discord.say(user.channel, "把首页改成蓝色")
    done = await user.sees(user.channel, "首页改好了")
    assert done.channel is request.thread and done.channel.name == "改首页"
    assert "gai" in clean_name(await user.sees(done.channel, "新迭代"))
    in_thread = next(
        turn for turn in user.agent.turns if "mcp__chat_bridge__send_file" in turn.tools
    )
    assert said(in_thread)[0] == "把首页改成蓝色"

    await user.discord.click(answer, "开为迭代")
    await until(lambda: any((tree / "x.txt").exists() for tree in user.worktrees()), 60)
    assert len(user.worktrees()) == 2


async def test_old_work_is_listed_and_taken_up_by_name(user):
    old = user.project / "features/2026-01-05-old-cart"
    old.mkdir(parents=True)
    (old / "REQ.md").write_text("购物车")
    await user.start()
    first = user.thread("登录重构")
    name = clean_name(await user.say(first, "第一步", "新迭代"))
    await user.sees(first, "echo: 第一步")

    listing = (await user.say(user.channel, "列出迭代", "2 个迭代")).content
    assert all(part in listing for part in (name, old.name, f"<#{first.id}>", "已归档"))
    assert name in (await user.say(user.channel, f"继续{name}x", "没有找到迭代")).content

    again = await user.say(user.channel, "继续登录重构\n第二步", "echo: 第二步")
    assert again.channel is first and "第一步" in user.agent.turns[-1].history

    second = user.thread("随便")
    await user.say(second, "resume denglu-chonggou", f"继续迭代 **{name}**")
    await user.say(second, "第三步")
    assert "第二步" in user.agent.turns[-1].history

    receipt = await user.say(user.channel, "继续old-cart", f"**{old.name}**")
    assert receipt.channel.name == old.name
    assert (user.worktrees()[0] / "features" / old.name / "REQ.md").read_text() == "购物车"


async def test_a_session_from_a_terminal_is_attached_and_status_leads_back_to_it(user):
    user.configure()
    session = json.loads((await user.shell("relay", stdin="在终端里说的")).stdout)["session_id"]
    await user.start()
    thread = user.thread()
    await user.say(thread, f"resume:{session}", "已接上会话")
    await user.say(thread, "接着来")
    assert "在终端里说的" in user.agent.turns[-1].history

    status = await user.say(thread, "状态", "空闲")
    assert f"cd {user.worktrees()[0]} && {CLAUDE} --resume {session}" in status.content

    await user.say(thread, "新会话", "新会话")
    await user.say(thread, "从头来")
    assert "接着来" not in user.agent.turns[-1].history
    assert "echo: 接着来" in user.agent.turns[-1].system


async def test_a_plain_directory_works_in_place_and_a_thread_has_its_starter_as_context(user):
    notes = user.world.work / "笔记"
    notes.mkdir()
    user.agent.on("记一下", tool_use("Write", file_path="a.txt", content="a"), "记好了")
    earlier = user.discord.say(user.channel, "昨天的报错", author=user.discord.stranger)
    await user.start(bind=False)
    await user.say(user.channel, "绑定项目笔记", "已绑定")
    thread = user.discord.open_thread(earlier, "../🚀")
    await user.say(thread, "记一下", "记好了")

    assert "直接改项目目录" in user.shown(thread)[0] and (notes / "a.txt").exists()
    request, context = said(user.agent.turns[0])
    assert request == "记一下" and "another person's" in context and "> 昨天的报错" in context


async def test_stop_ends_the_run_with_its_children_and_cancels_the_queue(user):
    user.agent.on("慢活", bash("sleep 600"))
    await user.start(claude={"allowed_tools": ["Bash"]})
    thread = user.thread()
    user.discord.say(thread, "慢活")
    [sleeper] = await until(lambda: user.children("600"), 60)
    user.discord.say(thread, "排在后面")
    await user.say(thread, "停止", "共取消 2 个")
    await until(lambda: not is_alive(sleeper), 60)

    await user.say(thread, "换个事")
    assert "慢活" in "".join(user.agent.turns[-1].history)
    assert "排在后面" not in "".join(user.agent.turns[-1].history)


async def test_iterations_run_side_by_side_up_to_the_limit(user):
    user.agent.on("等着", Reply([text("…")], stall_after=1))
    await user.start(claude={"max_parallel": 2})
    one, two, three = (user.thread(f"t{n}") for n in range(3))
    for thread in (one, two):
        user.discord.say(thread, "等着")
    await until(lambda: len(user.agent.turns) == 2, 60)
    await user.say(three, "轮到我", "新迭代")
    await user.say(three, "状态", "排队中")
    assert len(user.agent.turns) == 2 and len(user.agent.probes) == 1

    await user.say(one, "停止", "已停止")
    await user.sees(three, "echo: 轮到我")


async def test_an_idle_session_is_reset_and_an_idle_thread_archived_across_a_restart(user):
    await user.start(lifetimes={"session_idle": "2s", "thread_idle": "4s"})
    thread = user.thread()
    await user.say(thread, "我们用 Redis")
    await user.bot.restart()
    await until(lambda: thread.archived and not user.worktrees(), 60)
    assert [line[0] for line in user.shown(thread)] == ["📌", "e", "💤", "🗄"]

    await user.say(thread, "继续")
    turn = user.agent.turns[-1]
    assert said(turn) == ["继续"] and "我们用 Redis" not in turn.history
    assert "Hand-off" in turn.system and "我们用 Redis" in turn.system
    assert re.search(r"Primary working directory: \S+/worktrees/", json.dumps(turn.body))
