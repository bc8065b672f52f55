"""spec-kit's workflow on real files. The engine, which takes a second a call, is stood in for."""

from pathlib import Path

import pytest
import yaml

from relay import runs
from relay.host import HostError
from relay.spec_kit.engine import WORKFLOW
from router.api import AgendaShown
from router.features.spec.notices import SpecGate, SpecHalted, SpecOffered
from tests.router.features.delivery.shop import COMMIT, deliver
from tests.router.features.undo.test_undo import Iteration
from tests.router.harness import DAY, QUOTA

STEPS = [step["id"] for step in yaml.safe_load(WORKFLOW.read_text())["steps"]]
SPEC_KIT = """mkdir -p .specify specs/900-old; touch .specify/x; echo old > specs/900-old/spec.md
for s in specify plan tasks implement; do
  mkdir -p .claude/skills/speckit-$s; echo $s > .claude/skills/speckit-$s/SKILL.md
done"""
FOLDER = "specs/001-album"


def write(name, text="first"):
    return f"mkdir -p {FOLDER}; echo {text} > {FOLDER}/{name}"


async def next_step(workspace, verdicts):
    return next((step for step in STEPS if verdicts.get(step, "reject") == "reject"), "")


async def open_thread(shop, **settings):
    shop.sh(f"{SPEC_KIT}\n{COMMIT}")
    shop.harness.host.next_spec_step = next_step
    return await shop.open(**settings)


async def at_first_gate(shop, **settings):
    thread = await open_thread(shop, **settings)
    shop.script_turn(write("spec.md"))
    await thread.say("!spec an album")
    return thread


async def waiting(thread):
    await thread.say("inbox")
    return [row.kind for row in thread.last(AgendaShown).waiting]


def shown(thread):
    return {document.name: document.text for document in thread.last(SpecGate).documents}


async def test_the_request_reaches_claude_as_typed_even_if_it_begins_like_a_verb(shop):
    thread = await open_thread(shop)
    text = "change 'it' $(id) !`id` @README.md\n  {{ inputs.plan }} "

    await thread.say(f"！ＳＰＥＣ {text}")

    prompt = shop.tasks[0].spec.prompt
    assert prompt.text == text and not prompt.is_slash_command
    assert ".claude/skills/speckit-specify/SKILL.md" in prompt.context[0]


async def test_a_gate_stands_in_the_inbox_and_is_answered_after_archiving_and_a_crash(shop):
    thread = await at_first_gate(shop)
    assert await waiting(thread) == ["review_spec"]
    await shop.harness.restart(crash=True, down_for=20 * DAY)
    assert await shop.harness.rows("SELECT state FROM lanes WHERE name != ''") == [("archived",)]
    approve = thread.last(SpecGate).actions[0]
    shop.script_turn(f"{write('plan.md')}; {write('research.md', 'why')}")

    await thread.press(approve)

    assert shown(thread) == {"plan.md": "first\n", "research.md": "why\n"}
    assert (await thread.press(approve)).why == "too_late"
    assert await waiting(thread) == ["review_plan"] and len(shop.tasks) == 2


async def test_a_document_that_has_changed_is_shown_again_and_not_approved_unseen(shop):
    thread = await at_first_gate(shop)
    await thread.say("why so short?")
    assert len(thread.all(SpecGate)) == 1
    await shop.work(thread, write("spec.md", "second"))
    assert shown(thread) == {"spec.md": "second\n"}

    shop.sh(write("spec.md", "third"), shop.worktree)

    assert await thread.ask("!spec approve") == ["SpecGate"]
    assert shown(thread) == {"spec.md": "third\n"} and thread.last(SpecGate).has_changed


@pytest.mark.parametrize(
    ("outcome", "why"),
    [(runs.Failed("error", "no"), "step_failed"), (runs.Answered("done"), "no_document")],
)
async def test_a_step_that_fails_or_writes_nothing_halts_and_can_be_repeated(shop, outcome, why):
    thread = await open_thread(shop)
    shop.turns.append(("", outcome))
    await thread.say("!spec an album")
    assert thread.last(SpecHalted).why == why and "spec_halted" in await waiting(thread)
    assert await thread.ask("!spec approve") == ["SpecNote.not_now"]
    shop.script_turn(write("spec.md"))

    await thread.press(thread.last(SpecHalted).actions[0])

    assert shop.tasks[1].spec.prompt.text == "an album"
    assert thread.last(SpecGate).folder == FOLDER


async def test_a_step_waits_for_quota_and_stopping_the_workflow_ends_its_task(shop):
    thread = await open_thread(shop)
    shop.turns.append(("", QUOTA))
    await thread.say("!spec an album")
    assert await shop.harness.states() == ["parked"]
    assert await thread.ask("!spec another") == ["SpecNote.busy"]

    assert "SpecNote.stopped" in await thread.ask("!spec 停止")

    assert await shop.harness.states() == ["stopped"] and await waiting(thread) == []
    assert await thread.ask("!spec approve") == ["SpecNote.none"]


async def test_stop_between_two_steps_starts_no_further_one(shop):
    thread = await at_first_gate(shop)
    async with shop.blocking("has_specify"):
        await thread.say("!spec approve")
        await thread.say("stop")

    assert thread.last(SpecHalted).why == "interrupted" and len(shop.tasks) == 1


async def test_the_request_is_kept_while_specify_is_missing_or_fails(shop):
    thread, host = await open_thread(shop), shop.harness.host

    async def is_missing():
        return False

    async def fail(*_):
        raise HostError("broken")

    host.has_specify, host.next_spec_step = is_missing, fail
    assert (await thread.ask("!spec an album"))[-1] == "SpecHalted.no_program"
    del host.has_specify
    assert await thread.ask("!spec continue") == ["SpecHalted.failed"]
    host.next_spec_step = next_step
    await thread.say("!spec continue")

    assert shop.tasks[0].spec.prompt.text == "an album"


async def test_a_request_that_is_deleted_before_the_set_up_never_reaches_claude(shop):
    shop.harness.host.next_spec_step = next_step
    thread = await shop.open()
    message = await thread.say("!spec a private album")
    await shop.harness.router.amend(thread.id, message.id, None)
    await shop.harness.until_idle()

    await thread.press(thread.last(SpecOffered).actions[0])

    assert thread.unread()[-1] == "SpecNote.request_gone" and not shop.tasks


async def test_an_iteration_is_not_finished_at_an_open_gate(shop):
    thread = await at_first_gate(shop)

    assert await thread.ask("finish iteration") == ["DeliveryNote.spec_under_way"]
    assert len(shop.tasks) == 1 and await waiting(thread) == ["review_spec"]


async def test_the_closing_check_and_the_reviewer_take_the_specs_as_the_documents(shop):
    thread = await at_first_gate(shop, reviewer="claude")
    shop.script_turn(write("plan.md"))
    await thread.say("!spec approve")
    shop.script_turn(write("tasks.md"))
    shop.script_turn(f"echo code > album.py; rm {FOLDER}/tasks.md", deliver("T2"))
    shop.script_turn(write("tasks.md"), deliver("T2"))
    assert "SpecNote.finished" in await thread.ask("!spec approve")

    await thread.say("finish iteration")

    assert shop.tasks[-1].spec.prompt.text.splitlines()[1:] == [
        f"- {FOLDER}/tasks.md is missing or empty."
    ]
    [review] = shop.reviews
    assert f"`{FOLDER}/spec.md`" in review.system and "REQ.md" not in review.system
    assert "an album" in review.prompt.text and "album.py" in shop.files()


@pytest.mark.parametrize(("undos", "step"), [(1, "plan"), (2, "specify")])
async def test_steps_that_were_undone_are_run_again_and_their_gates_come_back(shop, undos, step):
    thread = await open_thread(shop)
    work = Iteration(shop, thread)
    await work.turn(write("spec.md"), "!spec an album")
    await work.turn(write("plan.md"), "!spec approve")
    for _ in range(undos):
        await thread.say("!undo")
    assert (await thread.ask("!spec approve"))[-1] == "SpecHalted.lost_document"
    name = "spec.md" if step == "specify" else "plan.md"
    shop.script_turn(write(name, "again"))

    await thread.say("!spec continue")

    prompt = shop.tasks[-1].spec.prompt
    assert any(f"speckit-{step}" in line for line in prompt.context)
    assert (prompt.text == "an album") == (step == "specify")
    assert shown(thread) == {name: "again\n"}


async def test_a_fork_at_a_gate_leaves_the_gate_to_the_original(shop):
    thread = await at_first_gate(shop)
    await thread.say("!fork")
    assert len(await shop.harness.rows("SELECT id FROM lanes WHERE name != ''")) == 2
    shop.script_turn(write("plan.md"))

    await thread.say("!spec approve")

    assert list(shown(thread)) == ["plan.md"] and shop.worktree == Path(shop.tasks[0].spec.cwd)
