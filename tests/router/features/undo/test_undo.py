"""`!undo` and `!redo`, on real git with a scripted Claude."""

import asyncio

import pytest

from relay import runs
from relay.git.checkpoints import restoring, taking
from relay.host import HostError
from router.execution.turns.recorder import TurnRecorder
from router.features.undo.notices import ChangedSince, RestoreFailed, TurnRestored, UndoRefused
from router.model.records import SessionCut
from tests.router.features.delivery.conftest import shop  # noqa: F401
from tests.router.features.delivery.shop import COMMIT

UNDONE, REDONE = ["TurnRestored.undo"], ["TurnRestored.redo"]
WRITE = runs.PendingToolCall("1", "Bash", "work", "work", is_shell=True)


class Iteration:
    def __init__(self, project, thread):
        self.shop, self.harness, self.thread = project, project.harness, thread

    async def begin(self, script, text="do it"):
        self.harness.host.next_run(WRITE)
        await self.thread.say(text)
        self.sh(script)

    async def turn(self, script, text="do it"):
        await self.begin(script, text)
        await self.harness.continue_run(runs.Answered("done"))

    def sh(self, script):
        return self.shop.sh(script, self.shop.worktree)

    async def press(self, kind, index=0):
        self.thread.unread()
        await self.thread.press(self.thread.last(kind).actions[index])
        return self.thread.unread()

    async def next_spec(self):
        await self.thread.say("and now?")
        return self.shop.tasks[-1].spec


@pytest.fixture
async def work(shop):  # noqa: F811
    return Iteration(shop, await shop.open())


async def test_turns_are_undone_one_by_one_and_brought_back(work):
    await work.turn(f"echo 1 > a; {COMMIT}", "first")
    await work.turn("echo 2 > a; echo 2 > b", "second")
    second, head = work.shop.tasks[-1], work.sh("git rev-parse HEAD")

    assert await work.thread.ask("！UNDO") == UNDONE
    told = work.thread.last(TurnRestored)
    assert (told.request, told.files, told.head) == ("second", ("a", "b"), "")
    assert work.sh("cat a; git status --short") == "1"
    assert await work.press(TurnRestored, 1) == UNDONE
    assert work.sh("git rev-parse HEAD") == work.sh("git rev-parse main")
    assert await work.thread.ask("撤销本轮") == ["UndoRefused.nothing_to_undo"]

    await work.harness.restart()
    assert await work.press(TurnRestored) == REDONE
    assert await work.thread.ask("恢复本轮。") == REDONE
    assert work.sh("cat a b; git rev-parse HEAD").split() == ["2", "2", head]
    spec = await work.next_spec()
    assert (spec.session, spec.resume_at) == (second.session, "")


async def test_the_next_run_continues_from_before_the_undone_request(work):
    await work.thread.say("first")
    await work.thread.say("a question")
    undone = work.shop.tasks[-1]
    work.sh("echo mine > notes")

    assert await work.thread.ask("!undo") == UNDONE

    spec = await work.next_spec()
    cut = SessionCut(undone.session, f"before {undone.spec.prompt.id}")
    assert SessionCut(spec.session, spec.resume_at) == cut
    assert work.sh("cat notes") == "mine"  # the turn wrote nothing, so no file is touched


async def test_an_undone_first_turn_is_not_in_the_new_sessions_hand_off(work):
    await work.turn("touch a", "paint it purple")
    await work.thread.say("!undo")

    spec = await work.next_spec()

    assert spec.session is None
    assert "purple" not in spec.system


async def test_it_asks_before_taking_a_later_edit_and_keeps_that_too(work):
    await work.turn("echo 1 > a")
    work.sh("echo mine > notes")

    assert await work.thread.ask("!undo") == ["ChangedSince.undo"]
    assert work.thread.last(ChangedSince).files == ("notes",)
    assert await work.press(ChangedSince) == UNDONE
    assert await work.press(ChangedSince) == ["UndoRefused.already_undone"]
    assert work.sh("git status --short; echo other > a") == ""
    assert await work.thread.ask("!redo") == ["ChangedSince.redo"]
    assert await work.thread.ask("恢复本轮 确认") == REDONE
    assert work.sh("cat a notes").split() == ["1", "mine"]
    assert await work.thread.ask("!undo") == UNDONE
    assert work.sh("cat a") == "other"


async def test_a_running_turn_is_undone_only_after_stop(work):
    await work.begin("touch a")

    assert await work.thread.ask("!undo") == ["UndoRefused.busy"]
    await work.press(UndoRefused)
    assert await work.thread.ask("!undo") == UNDONE
    assert work.sh("git status --short") == ""


async def test_an_undo_right_after_stop_waits_for_the_turns_last_checkpoint(work, monkeypatch):
    released, end = asyncio.Event(), TurnRecorder.end

    async def end_slowly(recorder):
        await released.wait()
        await end(recorder)

    await work.begin("touch a")
    monkeypatch.setattr(TurnRecorder, "end", end_slowly)
    await work.thread.say("stop")
    work.thread.unread()
    await work.thread.say("!undo")
    released.set()
    await work.harness.until_idle()

    assert work.thread.unread() == UNDONE


async def test_a_turn_that_a_crash_split_is_undone_whole(work):
    await work.begin("touch a")
    work.harness.host.next_run(WRITE)
    await work.harness.restart(crash=True)
    work.sh("touch b")
    await work.harness.continue_run(runs.Answered("done"))

    assert await work.thread.ask("!undo") == UNDONE
    assert work.thread.last(TurnRestored).files == ("a", "b")


async def test_merged_work_stays_while_a_turn_after_it_can_be_undone(work):
    await work.turn(f"touch a; {COMMIT}")
    await work.thread.say("finish iteration")
    assert await work.thread.ask("!undo") == ["UndoRefused.merged"]
    await work.turn(f"touch b; {COMMIT}")

    assert await work.thread.ask("!undo") == UNDONE
    assert await work.harness.rows("SELECT merged FROM lanes WHERE name != ''") == [(1,)]
    assert await work.thread.ask("!undo confirm") == ["UndoRefused.merged"]
    assert work.sh("git ls-files").split() == ["README.md", "a"]


async def test_pushed_commits_stay(work):
    await work.turn(f"touch a; {COMMIT}; git update-ref refs/remotes/origin/work HEAD")

    assert await work.thread.ask("!undo confirm") == ["UndoRefused.pushed"]


async def test_a_turn_comes_back_only_where_it_left_off(work):
    await work.turn("touch a")
    await work.thread.say("!undo")
    [bring_back] = work.thread.last(TurnRestored).actions
    await work.turn("touch b")

    await work.thread.press(bring_back)
    assert work.thread.last(UndoRefused).why == "moved_on"
    await work.thread.say("!undo")
    await work.thread.press(bring_back)
    assert work.sh("git status --short") == "?? a"


async def test_only_a_tool_that_can_write_waits_for_the_checkpoint(work, monkeypatch):
    await work.thread.say("first")
    released, repo = asyncio.Event(), work.harness.host.repo

    class SlowRepo:
        async def checkpoint(self, *arguments):
            await released.wait()
            return await repo.checkpoint(*arguments)

    monkeypatch.setattr(type(work.harness.host), "repo", SlowRepo())
    work.harness.host.next_run(runs.PendingToolCall("read", "Read", "a", ""), WRITE)
    await work.thread.say("second")
    replies = work.shop.tasks[-1].replies
    assert [reply.id for reply in replies] == ["read"]

    released.set()
    await work.harness.until_idle()
    assert [reply.id for reply in replies] == ["read", WRITE.id]


async def test_a_turn_runs_without_a_checkpoint_and_undo_says_why(work, monkeypatch):
    await work.turn("touch a b")
    monkeypatch.setattr(taking, "MAX_CHECKPOINT_FILES", 1)
    await work.turn("touch c")

    assert await work.harness.states() == ["done", "done"]
    assert await work.thread.ask("!undo") == ["UndoRefused.no_checkpoint"]
    assert ".gitignore" in work.thread.last(UndoRefused).detail


async def test_an_undo_that_fails_halfway_is_retried_and_loses_nothing(work, monkeypatch):
    async def fail(*_):
        raise HostError("disk full")

    await work.turn(f"touch a; {COMMIT}; touch b")
    with monkeypatch.context() as patch:
        patch.setattr(restoring, "_restore_head", fail)
        assert await work.thread.ask("!undo") == ["RestoreFailed.undo"]

    assert await work.press(RestoreFailed) == UNDONE
    assert await work.thread.ask("!redo") == REDONE
    assert work.sh("git status --short") == "?? b"


async def test_checkpoints_outlast_an_idle_worktree_but_not_a_merged_one(work):
    await work.turn(f"touch a; {COMMIT}")
    await work.turn("echo 2 > a")
    await work.harness.skip(60 * 86400)
    assert await work.thread.ask("!undo") == UNDONE

    await work.thread.say("finish iteration")
    await work.harness.skip(60 * 86400)
    await work.harness.skip(60)
    assert work.shop.sh("git for-each-ref refs/hermes/checkpoints") == ""


async def test_a_sentence_is_a_request_and_a_wrong_argument_is_explained(work):
    await work.thread.say("撤销本轮的颜色改动，保留其他")

    assert work.harness.host.texts == ["撤销本轮的颜色改动，保留其他"]
    assert await work.thread.ask("!undo all") == ["UndoRefused.usage"]


async def test_work_in_the_users_own_directory_is_not_undone(shop):  # noqa: F811
    thread = await shop.open(worktree=False)
    await thread.say("do it")

    assert await thread.ask("!undo") == ["UndoRefused.in_place"]
    assert shop.sh("git for-each-ref refs/hermes") == ""
