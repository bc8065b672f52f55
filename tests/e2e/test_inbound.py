"""Every message is handled once and in order, whether or not the bot was there to hear it."""

import re
import sqlite3
from contextlib import closing

from tests.agent import said
from tests.rig import HttpError, until

DAY = 86400
QUOTA = HttpError.of(403, "permission_error", "You have reached your 5-hour usage limit.")


def mark(user, place, number, **how):
    """A command whose reply names it, and that needs no run."""
    return user.discord.say(place, f"绑定项目 no{number}", **how)


def marks(user, place):
    found = (re.search(r"没有找到项目 `+no(\d+)", text) for text in user.shown(place))
    return [int(match[1]) for match in found if match]


async def marked(user, place, number):
    await until(lambda: number in marks(user, place), 90)
    return marks(user, place)


async def new_session(user):
    gateway = user.discord.gateway
    before, gateway.refuse_resume = len(gateway.identified), True
    await gateway.drop()
    await until(lambda: len(gateway.identified) > before, 60)


async def test_history_system_messages_and_repeats_start_nothing(user):
    discord, thread = user.discord, user.thread()
    mark(user, user.channel, 0)
    discord.say(thread, "written before the bot was installed")
    await user.start()

    discord.rename(thread, "a new name")
    user.thread("announced in the channel")
    request = discord.say(thread, "once")
    discord.redeliver(request)
    await user.sees(thread, "echo: once")
    for number in range(1, 11):
        await new_session(user)
        discord.redeliver(request)
        mark(user, user.channel, number)
        await marked(user, user.channel, number)
    await user.say(thread, "last")

    assert marks(user, user.channel) == list(range(1, 11))
    assert [said(turn)[0] for turn in user.agent.turns] == ["once", "last"]
    assert [text.split("\n")[0] for text in user.shown(thread)[1:]] == ["echo: once", "echo: last"]


async def test_a_burst_over_several_threads_is_acknowledged_once_and_run_in_order(user):
    discord = user.discord
    await user.start()
    threads = [user.thread(f"work {n}") for n in range(3)]
    before = len(discord.events)
    sent = [discord.say(thread, f"step {n}") for n in range(5) for thread in threads]
    for thread in threads:
        await user.sees(thread, "echo: step 4")
        answers = [text.split("\n")[0] for text in user.shown(thread) if "echo: " in text]
        assert answers == [f"echo: step {n}" for n in range(5)]

    seen = [event.message.id for event in discord.events[before:] if event.kind == "react"]
    assert sorted(seen) == [message.id for message in sent]


async def test_what_was_written_while_the_bot_was_down_is_handled_once_and_in_order(user):
    discord = user.discord
    await user.start()
    await user.bot.kill()

    for number in range(230):
        mark(user, user.channel, number)
    mark(user, user.channel, 999, author=discord.stranger)
    opened, archived = user.thread("opened meanwhile"), user.thread("archived meanwhile")
    discord.say(opened, "a stranger's request", author=discord.stranger)
    discord.say(opened, "in a new thread")
    discord.say(archived, "in an archived thread")
    discord.archive(archived)
    discord.say(hidden := user.thread("unreadable"), "out of reach")
    discord.deny(hidden, "read_message_history")
    discord.rest.fail(2, 503, f"GET /channels/{user.channel.id}/messages")
    discord.rest.block(1, f"GET /channels/{opened.id}/messages")
    await user.bot.start()
    mark(user, user.channel, 230)  # live, while the catch-up is still being retried

    assert await marked(user, user.channel, 230) == list(range(231))
    await user.sees(opened, "echo: in a new thread")
    await user.sees(archived, "echo: in an archived thread")
    assert len(user.agent.turns) == 2
    assert "#unreadable. Give the bot Read Message History" in user.log()
    assert not any("stranger" in text for turn in user.agent.turns for text in turn.history)


async def test_a_failed_catch_up_keeps_its_place_and_an_old_backlog_waits_for_a_word(user):
    discord, channel = user.discord, user.channel
    await user.start()
    await user.bot.kill()
    with closing(sqlite3.connect(user.state / "router.db")) as db, db:  # two days pass
        db.execute(
            "UPDATE marks SET value = value - ? WHERE id IN ('installed', 'cursor')",
            (2 * DAY * 1000 << 22,),
        )
    thread = user.thread()
    mark(user, channel, 1, age=DAY + 120)
    mark(user, channel, 2, age=DAY + 60)
    mark(user, thread, 3, age=3600)

    discord.rest.fail(1000, 400, "GET .*/threads/active")
    await user.bot.start()
    await user.say(thread, "帮助", "常用")  # live messages are still heard
    await user.bot.kill()
    discord.rest.heal()
    await user.bot.start()

    offer = await user.sees(channel, "超过 24 小时")
    await user.say(channel, "帮助", "常用")
    assert "no1" in offer.content
    assert marks(user, channel) == []
    await discord.click(offer, "处理")
    assert await marked(user, channel, 2) == [1, 2]
    assert await marked(user, thread, 3) == [3]
    assert sum("超过 24 小时" in text for text in user.shown(channel)) == 1


async def test_a_queued_request_follows_edits_and_deletions_made_live_or_offline(user):
    discord, thread = user.discord, user.thread()
    user.agent.outage = QUOTA
    await user.start(backoff={"first": "1h", "max": "1h"})
    first, second, third, fourth = (discord.say(thread, f"request {n}") for n in range(1, 5))
    await user.sees(thread, "额度用完了")

    discord.edit(first, "edited live")
    discord.delete(second)
    live = await user.sees(thread, "已撤回")
    await user.bot.kill()
    discord.edit(third, "edited offline")
    discord.delete(fourth)
    await user.bot.start()
    await user.sees(thread, "已撤回", after=live)
    user.agent.outage = None
    discord.say(thread, "!retry")
    await user.say(thread, "last")

    heard = [said(turn)[0] for turn in user.agent.turns]
    assert heard == ["edited live", "edited offline", "last"]
    assert sum("已按你的修改更新" in text for text in user.shown(thread)) == 2
