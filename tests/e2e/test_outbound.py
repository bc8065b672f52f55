"""Whatever the bot has to say stands in Discord once, whole and in order."""

import asyncio
import re

from tests.agent import ask, bash
from tests.rig import Reply, until
from tests.rig.model_server import text

REPEATED = "可能重复"


def posts(place):
    return f"POST /channels/{place.id}/messages"


def after_gate(gate, answer):
    async def respond(_):
        await gate.wait()
        return answer

    return respond


async def reply_to(user, name):
    """The copies of the reply to a command, counted once the next reply has followed them."""
    await user.say(user.channel, f"绑定项目 {name}", name)
    await user.say(user.channel, "帮助", "常用")
    return [text for text in user.shown(user.channel) if name in text]


async def test_a_send_that_fails_or_whose_reply_is_lost_leaves_one_copy(user):
    discord, rest, route = user.discord, user.discord.rest, posts(user.channel)
    await user.start(discord={"timeout": "3s"})

    rest.fail(1, 502, route, applied=True)  # discord.py repeats this one itself
    assert len(await reply_to(user, "by-nonce")) == 1

    discord.nonce_seconds = 0
    faults = {
        "refused": lambda: rest.fail(2, 503, route),
        "blocked": lambda: rest.block(1, route),
        "cut-off": lambda: rest.fail(1, 0, route, applied=True),
        "hung-before": lambda: rest.hang(1, route),
        "hung-after": lambda: rest.hang(1, route, applied=True),
        "paused": lambda: rest.fail(1, 429, route, retry_after=3600, everywhere=True),
    }
    for name, fault in faults.items():
        fault()
        [copy] = await reply_to(user, name)
        assert REPEATED not in copy

    rest.hang(1, route, applied=True)
    await user.say(user.channel, "绑定项目 killed", "killed")
    await user.bot.restart()
    await user.say(user.channel, "帮助", "常用")
    assert sum("killed" in text for text in user.shown(user.channel)) == 1

    thread = user.thread()
    await user.say(thread, "a request")
    rest.fail(1, 404, posts(thread), code=10008)  # the nonce of a message since deleted
    discord.say(thread, "状态")
    await user.say(thread, "帮助", "常用")
    assert not any("子区被删了" in text for text in user.shown(user.channel))

    discord.deny(user.channel, "read_message_history")
    rest.fail(1, 0, route, applied=True)
    assert [REPEATED in copy for copy in await reply_to(user, "unverified")] == [False, True]


async def test_a_long_answer_arrives_whole_through_faults_and_pings_only_the_requester(user):
    discord, thread = user.discord, user.thread()
    lines, long_line = [f"line_{n} = {n}" for n in range(300)], "长" * 5000
    code = "\n".join(["```python", *lines, "```"])
    answer = f"@everyone {discord.stranger.mention}\n\n{code}\n\n{long_line}\n\nthe end"

    def answer_into_faults(_):
        discord.rest.fail(3, 0, posts(thread), applied=True)
        return answer

    user.agent.on("write", answer_into_faults)
    discord.nonce_seconds = 0
    await user.start()
    discord.say(thread, "write")
    await until(lambda: any("the end" in text for text in user.shown(thread)), 60)

    parts = user.shown(thread)[1:]
    assert re.findall(r"line_\d+ = \d+", "\n".join(parts)) == lines
    assert sum(len(run) for run in re.findall("长{2,}", "\n".join(parts))) == 5000
    assert all(len(part) <= 2000 and part.count("```") % 2 == 0 for part in parts)
    messages = discord.bot_messages(thread)
    assert [pinged for message in messages for pinged in message.pinged] == [discord.owner]
    assert not any(message.pinged_everyone for message in messages)


async def test_a_question_that_discord_rejects_comes_as_a_file_or_can_be_shown_again(user):
    discord, thread, long = user.discord, user.thread("cache"), "很长的问题。" * 300

    def rejected(times, question):
        def respond(_):
            discord.rest.fail(times, 400, posts(thread), code=200000)
            return ask(question)

        return respond

    user.agent.on("first", rejected(1, long))
    user.agent.on("SQLite", rejected(2, "多久过期？"))
    await user.start()
    await user.say(thread, "!model default", "模型")
    [file] = (await user.say(thread, "first", "改用附件")).attachments
    end = await user.sees(thread, "点按钮")
    assert (file.data.decode() + end.content).count("长") == 300

    await discord.click(end, "SQLite")
    told = await user.sees(thread, "有一条消息被 Discord 拒收")
    await user.say(thread, re.search("`(继续.+?)`", told.content)[1], "多久过期")
    await user.say(thread, "一小时")


async def test_a_forbidden_or_deleted_thread_holds_up_no_other_and_loses_nothing(user):
    discord, channel, gate = user.discord, user.channel, asyncio.Event()
    forbidden, deleted = user.thread("forbidden"), user.thread("deleted")
    user.agent.on("slow", after_gate(gate, "the orphaned answer"))
    await user.start()

    discord.deny(forbidden, "send_messages_in_threads")
    discord.say(forbidden, "kept")
    await user.sees(channel, "我没有权限")
    await user.say(deleted, "slow", "📌")
    discord.delete(deleted)
    gate.set()
    told = await user.sees(channel, "子区被删了")
    assert (await user.sees(channel, "the orphaned answer", after=told)).channel is channel

    assert user.shown(forbidden) == []
    discord.allow(forbidden)
    await user.sees(forbidden, "echo: kept")
    assert [text[0] for text in user.shown(forbidden)] == ["📌", "e"]
    assert sum("我没有权限" in text for text in user.shown(channel)) == 1

    chat = await user.say(channel, "a question")
    turns = len(user.agent.turns)
    discord.deny(channel, "create_public_threads")
    await discord.click(chat, "开为迭代")
    await user.sees(channel, "没开成")
    await user.say(channel, "another question")
    assert len(user.agent.turns) == turns + 1


async def test_edits_that_are_limited_delay_no_answer_and_leave_no_running_status(user):
    discord, thread = user.discord, user.thread()
    edits = f"PATCH /channels/{thread.id}/messages"
    await user.start(status_after="100ms", claude={"allowed_tools": ["Bash"]})

    def is_running():
        return any("进行中" in text or "排队中" in text for text in user.shown(thread))

    def refused(since):
        return [c for c in discord.rest.calls[since:] if c.method == "PATCH" and c.error]

    for name, status, code in ("limited", 429, 0), ("old", 400, 30046):
        gate, since = asyncio.Event(), len(discord.rest.calls)
        go = user.world.root / name
        wait = bash(f"until [ -e {go} ]; do sleep 0.1; done")
        user.agent.on(name, after_gate(gate, wait), f"answer to {name}")
        discord.say(thread, name)
        await until(is_running)
        discord.rest.fail(1000, status, edits, code=code)
        gate.set()
        await until(lambda since=since: refused(since), 60)
        go.touch()
        await user.sees(thread, f"answer to {name}")
        if status == 429:
            assert is_running()
            discord.rest.heal()
        await until(lambda: not is_running(), 60)

    assert sum(text.count("✅ 完成") for text in user.shown(thread)) == 2
    assert not any(event.kind == "typing" for event in discord.events)


HUGE = "\n\n".join(f"Finding {n}. " + "words " * 80 for n in range(200)) + "\n\nthe end"


async def test_a_huge_answer_is_its_opening_its_end_and_a_file(user):
    await user.start(language="en")
    thread = user.thread()
    user.agent.on("report", HUGE)
    user.discord.rest.fail(1, 0, r"POST .*/messages", applied=True)
    last = await user.say(thread, "report", "the end")
    _receipt, opening, ending = user.shown(thread)
    assert opening.startswith("Finding 0.") and "attached file has all of it" in ending
    assert [file.data.decode() for file in last.attachments] == [HUGE] and last.pinged


async def test_a_long_answer_whose_file_is_refused_comes_whole(user):
    await user.start(language="en")
    thread, answer = user.thread(), HUGE[-16_000:].partition("\n\n")[2]
    user.discord.deny(user.channel, "attach_files")
    user.agent.on("report", f"#### Report\n{answer}")
    await user.say(thread, "report", "the end")
    posted = " ".join(user.shown(thread)[1:]).split()
    assert posted[: 1 + len(answer.split())] == ["**Report**", *answer.split()]


async def test_what_is_meant_for_a_forum_is_shown_in_one_post(user):
    discord, forum = user.discord, user.discord.add_forum("blog")
    await user.start(bind=False, language="en")
    await user.sees(discord.post(forum, "set-up", "bind project shop"), "📌")
    discord.rest.fail(1, 0, r"POST /channels/\d+/threads", applied=True)
    for title in ("first", "second"):
        user.agent.on(title, Reply([text(f"{title} is done")], delay=1))
        post = discord.post(forum, title, title)
        await user.sees(post, "New iteration")
        discord.delete(post)  # so that its answer is for the channel
        notices = await until(lambda: [t for t in discord.threads(forum) if "📣" in t.name], 60)
        await user.sees(*notices, f"{title} is done")
        await user.bot.restart()
    await user.say(discord.post(forum, "third", "help"), "status", "no iteration")
    assert "older" not in user.log()
