"""A session keeps its system prompt and its tools, and is told what has changed."""

from dataclasses import replace

import pytest
from pydantic import BaseModel

from relay import runs
from router.api import AgentTool, Feature, PromptEntry, PromptSection
from router.execution.instructions.fixed import MAX_UPDATE
from router.model.notices import ForkOpened
from tests.relay.test_secrets import noise
from tests.router.features.delivery.conftest import shop  # noqa: F401
from tests.router.features.rules.conftest import rules  # noqa: F401
from tests.router.harness import QUOTA, asking


class Session:
    """A thread with every default feature, and a model that is told updates as a host tells it."""

    def __init__(self, project, thread):
        self.shop, self.harness, self.thread = project, project.harness, thread
        self.latest = {}  # the id of each session's latest update

    async def turn(self, *commands, thread=None):
        """Send the commands and then a request. Returns the block that comes with that."""
        for text in commands:
            await self.thread.say(text)
        await (thread or self.thread).say("go on")
        run = self.shop.tasks[-1]
        self.spec = spec = run.spec
        latest = None if spec.resume_at else self.latest.get(spec.session, runs.Update.NONE)
        self.latest[run.session] = spec.update.id
        return spec.update.text_after(latest)

    @property
    def fixed(self):
        return self.spec.system, self.spec.tools


@pytest.fixture
async def session(shop):  # noqa: F811
    session = Session(shop, await shop.open())
    assert not await session.turn("!memory add Likes tea", "!remember be brief")
    assert "Likes tea" in session.spec.system and "r1: be brief" in session.spec.system
    session.first = session.fixed
    return session


async def test_only_what_is_new_is_told_and_only_once(session):
    block = await session.turn("!memory add Drinks milk")
    assert "Drinks milk" in block and "Likes tea" not in block
    block = await session.turn("!remember cite sources", "!config setup true")
    assert "r2: cite sources" in block and "with `true`" in block and "milk" not in block

    await session.harness.restart(crash=True, language="en")
    assert not await session.turn()
    assert session.fixed == session.first
    assert not await session.turn("new session") and "Drinks milk" in session.spec.system


async def test_the_answer_to_a_question_brings_a_rule_that_was_made_meanwhile(session):
    session.harness.host.next_run(asking("Which store?"))
    await session.turn()

    assert "cite sources" in await session.turn("!remember cite sources")
    assert session.fixed == session.first


async def test_a_run_that_failed_leaves_its_update_to_the_next(session):
    session.harness.host.next_run(QUOTA)
    await session.thread.say("!memory add Drinks milk")
    await session.thread.say("this fails")
    await session.thread.say("stop")
    await session.harness.skip(6 * 3600)

    assert "Drinks milk" in await session.turn()


@pytest.mark.parametrize("since", [(), ("!memory add Eats rice",)])
async def test_a_run_that_never_sent_its_prompt_has_nothing_told_twice(session, since):
    await session.turn("!memory add Drinks milk")
    before = dict(session.latest)
    await session.turn("!remember cite sources")
    session.latest = before
    await session.harness.restart(crash=True)

    block = await session.turn(*since)
    assert "cite sources" in block and ("rice" in block) == bool(since) and "milk" not in block


async def test_a_compacted_session_is_told_all_that_has_changed(session):
    await session.turn("!memory add Drinks milk")
    await session.turn("!remember cite sources")
    session.harness.host.next_run(runs.Compacted(), runs.Answered("done"))
    await session.turn()
    session.latest[session.spec.session] = None

    block = await session.turn()
    assert "Drinks milk" in block and "cite sources" in block and session.fixed == session.first


async def test_an_update_is_told_again_after_an_undo_but_a_redo_brings_it_back(session):
    await session.turn("!memory add Drinks milk")
    assert not await session.turn("!undo", "!redo")

    await session.turn("!remember cite sources")
    block = await session.turn("!undo")
    assert "Drinks milk" in block and "cite sources" in block and session.fixed == session.first


async def test_a_fork_keeps_the_system_prompt_and_is_told_of_its_own_worktree(session):
    await session.turn("!memory add Drinks milk")
    await session.thread.say("!fork redis")
    fork = session.harness.thread(place=session.thread.last(ForkOpened).place)

    block = await session.turn(thread=fork)
    assert "Drinks milk" in block and "on branch `iteration/2026-08-28-redis`" in block
    assert "features/2026-08-28-redis/REQ.md" in block and session.fixed == session.first


async def test_what_is_forgotten_leaves_the_system_prompt_and_voids_the_updates(session):
    await session.turn("!memory add Drinks milk")

    block = await session.turn("!memory forget tea")
    assert "tea" not in session.spec.system + block and "Drinks milk" in session.spec.system
    assert "no longer applies" in block


async def test_forgetting_what_only_an_update_said_keeps_the_system_prompt(session):
    await session.turn("!memory add Drinks milk", "!remember cite sources")

    block = await session.turn("!memory forget milk")
    assert "milk" not in block and "cite sources" in block and "no longer applies" in block
    assert session.fixed == session.first


async def test_an_edit_of_what_an_update_said_voids_that_update(session):
    await session.turn("!config setup true")

    block = await session.turn("!config setup echo")
    assert "with `echo`" in block and "no longer applies" in block


async def test_an_edited_rule_is_not_confused_with_one_whose_id_is_longer(session):
    await session.turn(*(f"!remember {word}" for word in "abcdefghi"), "new session")

    block = await session.turn("!rules r1 text be thorough")
    quoted = block.split('"')[1]
    replaced = [line for line in session.spec.system.splitlines() if line.startswith(quoted)]
    assert "- r10" in session.spec.system and replaced == ["- r1: be brief"]


async def test_a_secret_in_the_setup_command_is_kept_from_the_model(session):
    token = f"ghp_{noise(36)}"
    session.harness.settings["projects"]["shop"]["setup"] = f"true {token}"
    await session.harness.restart()

    block = await session.turn()
    assert "true [secret]" in block and token not in block


async def test_the_order_of_memories_and_a_duplicate_change_nothing(session):
    await session.turn("!memory add Drinks milk", "new session")
    fixed, file = session.fixed, session.shop.root / "state/memories/MEMORY.md"
    file.write_text("Drinks milk\n§\nLikes tea\n§\nDrinks milk", encoding="utf-8")

    assert not await session.turn() and session.fixed == fixed


async def test_too_much_news_goes_into_the_system_prompt(session):
    (session.shop.root / "state/memories/USER.md").write_text("x" * MAX_UPDATE)

    assert not await session.turn() and "x" * MAX_UPDATE in session.spec.system


async def test_a_session_of_an_earlier_release_goes_on_and_is_fixed_from_then_on(session):
    began = session.shop.tasks[-1].session
    await session.harness.rows("DELETE FROM session_prompts")

    assert not await session.turn() and session.spec.session == began
    assert "milk" in await session.turn("!memory add Drinks milk")
    assert session.fixed == session.first


async def test_a_system_prompt_is_not_kept_after_its_session(session):
    await session.thread.say("new session")

    assert not await session.harness.rows("SELECT id FROM session_prompts")


async def spec_with(rules, **files):  # noqa: F811
    for name, (level, text) in files.items():
        rules.write(f"rules/ban/{name}.md", f"---\nlevel: {level}\nmatch: {name}\n---\n{text}")
    await rules.task()
    return rules.harness.host.runs[-1].spec


async def test_a_rule_rewrites_the_system_prompt_only_when_it_stops_applying(rules):  # noqa: F811
    first = await spec_with(rules, a=("soft", "use pnpm"), b=("soft", "use tabs"))

    promoted = await spec_with(rules, b=("hard", "use tabs"))
    assert promoted.system == first.system and promoted.update.id == runs.Update.NONE
    edited = await spec_with(rules, a=("soft", "use yarn now"))
    assert edited.system == first.system
    assert '"- a:":\n- a: use yarn now' in edited.update.text_after(first.update.id)
    assert "tabs" not in (await spec_with(rules, b=("monitor", "use tabs"))).system


async def test_a_rule_that_loses_its_room_to_a_new_one_stays_in_the_system_prompt(rules):  # noqa: F811
    first = await spec_with(rules, **{f"b{n}": ("soft", "x" * 500) for n in range(50)})

    later = await spec_with(rules, a=("hard", "y" * 500))
    assert later.system == first.system and "y" * 500 in later.update.text_after(first.update.id)


async def test_a_rule_that_has_lost_its_room_loses_its_old_text_once_it_is_edited(rules):  # noqa: F811
    others = {f"b{n}": ("soft", "x" * 500) for n in range(38)}
    await spec_with(rules, **others, z=("soft", "use pnpm " * 40))
    assert "use pnpm" in (await spec_with(rules, a=("hard", "y" * 300))).system

    assert "use pnpm" not in (await spec_with(rules, z=("soft", "use yarn " * 41))).system


class Words(BaseModel):
    words: str


class Query(BaseModel):
    query: str


SEARCH = AgentTool("search", "Search.", Words, None)
FETCH = replace(SEARCH, name="fetch")
NOTES = PromptSection("notes", "# Notes", (PromptEntry("- d1: a draft", "d1", is_binding=False),))


@pytest.mark.parametrize(
    ("tools", "section", "is_kept", "told"),
    [
        ([replace(SEARCH, description="Look up.")], NOTES, True, ""),
        ([FETCH, SEARCH], NOTES, True, ""),
        ([SEARCH], replace(NOTES, text="# Notes\nReworded."), True, "still apply"),
        ([SEARCH], replace(NOTES, entries=()), True, 'Withdrawn: what begins "- d1:"'),
        ([FETCH, SEARCH], replace(NOTES, text="# Notes\nCall `fetch`."), False, ""),
        ([replace(SEARCH, arguments=Query)], NOTES, False, ""),
        ([], NOTES, False, ""),
    ],
)
async def test_a_session_keeps_the_tools_and_texts_that_still_work(
    harness, tools, section, is_kept, told
):
    async def run_with(tools, section):
        async def instructions(_app, _lane):
            return [section]

        harness.features = [Feature(tools=tools, instructions=instructions)]
        await harness.restart()
        await harness.channel.say("go on")
        return harness.host.runs[-1].spec

    first, later = await run_with([SEARCH], NOTES), await run_with(tools, section)

    assert ((later.system, later.tools) == (first.system, first.tools)) == is_kept
    step = later.update.text_after(first.update.id)
    assert told in step and bool(step) == bool(told)
