"""The real `claude` is given each change of its instructions once, and again when it is lost."""

import json

from relay.runs import Compacted, Prompt, ProviderDown, Steer, ToolStarted, Update
from tests.agent import bash, said
from tests.rig import HttpError, Reply

TEA = Update("a", "all: tea", ((Update.NONE, "new: tea"),))
MILK = Update("b", "all: tea, milk", (("a", "new: milk"),))


def block(update, text):
    return f'<instructions-update id="{update.id}">\n{text}\n</instructions-update>'


def times_told(site, text):
    return json.dumps(site.agent.turns[-1].body["messages"]).count(text)


async def test_a_failed_run_and_a_cut_neither_lose_an_update_nor_repeat_it(site):
    session = (await site.run("one")).session
    cut = (await site.host.session_points(session, "")).end
    await site.run("two", session=session, update=TEA)
    assert said(site.agent.turns[-1]) == ["two", block(TEA, "new: tea")]

    third, site.agent.outage = Prompt("three"), HttpError.of(402, "error", "Insufficient balance")
    assert isinstance((await site.run(third, session=session, update=MILK)).outcome, ProviderDown)
    site.agent.outage = None
    await site.run(third, session=session, update=MILK, maybe_sent=True)
    assert (times_told(site, "new: milk"), times_told(site, "all: ")) == (1, 0)

    copy = await site.run("two again", session=session, resume_at=cut, update=MILK)
    await site.run("three again", session=copy.session, update=MILK)
    assert (times_told(site, "new: "), times_told(site, "all: tea, milk")) == (0, 1)


async def test_an_update_comes_with_a_slash_command_and_after_each_compaction(site):
    (commands := site.project / ".claude/commands").mkdir(parents=True)
    (commands / "greet.md").write_text("Say hello.")
    site.agent.on("<command-message>greet", bash("sleep 1"), "hello")

    def interrupt(event):
        return Steer(Prompt("and wave")) if isinstance(event, ToolStarted) else None

    greet = Prompt("/greet", is_slash_command=True)
    session = (await site.run(greet, interrupt, update=TEA)).session
    assert (times_told(site, "and wave"), times_told(site, "new: tea")) == (1, 1)

    fills_the_context = Reply([bash("echo 1")], input_tokens=990_000)
    site.agent.on("work", fills_the_context, "done")
    record = await site.run("work", session=session, update=TEA)
    assert record.of(Compacted)
    assert (times_told(site, "new: tea"), times_told(site, "all: tea")) == (0, 1)
    await site.run("more", session=session, update=TEA)
    assert said(site.agent.turns[-1]) == ["more"] and times_told(site, "all: tea") == 1

    await site.run(Prompt("/compact", is_slash_command=True), session=session, update=TEA)
    await site.run("last", session=session, update=TEA)
    assert said(site.agent.turns[-1])[-2:] == ["last", block(TEA, "all: tea")]
    assert times_told(site, "all: tea") == 1
