"""Forking and abandoning, with real git, and with reviews and merges."""

from pathlib import Path

import pytest

from relay import runs
from router.commands.branching.notices import Abandoned
from router.commands.branching.old_paths import OldPathGuard
from router.features.delivery.notices import Halted
from router.model.messages import Attachment
from router.model.notices import ForkOpened, Overview
from tests.router.harness import MINUTE, asking

STATE = "git log --format=%s; git status --short; git diff; git diff --cached; cat loose"
UNCOMMITTED = "echo 2 > a; git add a; echo 3 > a; rm README.md; echo x > loose"


async def fork(shop, thread, command="!fork redis"):
    assert await thread.ask(command) == ["ForkOpened"]
    return shop.harness.thread(place=thread.last(ForkOpened).place)


async def test_a_fork_has_the_commits_and_the_uncommitted_files_and_merges_alone(shop):
    thread = await shop.open()
    await shop.work(thread, "echo 1 > a")
    first, session = shop.worktree, shop.tasks[0].session
    before = shop.sh(f"{UNCOMMITTED}; {STATE}", first)

    second = await fork(shop, thread)
    assert second.unread() == ["BindingReceipt.new"]
    await shop.work(thread, "true")  # commits it all, after the fork was made
    await second.say("look")

    spec = shop.tasks[-1].spec
    assert (spec.session, spec.resume_at) == (session, "end 1")
    assert shop.worktree.name == "2026-08-28-redis" and str(first) in spec.update.whole
    assert shop.sh(STATE, shop.worktree) == before
    await shop.merge(second, "echo r > redis")
    assert shop.files() == ["a", "loose", "redis"] and not (first / "redis").exists()


async def test_a_fork_can_read_the_attachments_that_its_conversation_names(shop):
    thread = await shop.open()
    await thread.say("one")
    [attachments] = shop.tasks[-1].spec.extra_dirs

    await (await fork(shop, thread)).say("look")

    assert attachments in shop.tasks[-1].spec.extra_dirs


async def test_a_file_attached_in_both_threads_stays_until_both_messages_are_deleted(shop):
    async def download(_):
        return b"a log"

    shop.harness.surface.download = download
    log = (Attachment(1, "a.log", 5, "a.log", 1, 1),)
    thread = await shop.open()
    first = await thread.say("read this", attachments=log)
    other = await fork(shop, thread)
    second = await other.say("read it again", attachments=log)
    [file] = map(Path, shop.tasks[-1].spec.prompt.files)

    await thread.amend(first, None)
    assert file.exists()
    await other.amend(second, None)
    assert not file.exists()


async def test_a_new_session_and_the_reviewer_hear_of_the_requests_before_the_fork(shop):
    thread = await shop.open(reviewer="claude")
    await thread.say("the first wish")
    second = await fork(shop, thread, "!fork")
    await thread.say("a later wish")
    third = await fork(shop, second, "!fork")

    await third.say("new session")
    await shop.merge(third, "echo 1 > a")

    for told in (shop.tasks[-1].spec.system, shop.reviews[-1].prompt.text):
        assert "the first wish" in told and "a later wish" not in told
    assert shop.worktree.name == "2026-08-28-login-2-2"


async def test_status_never_offers_the_originals_session_to_a_forks_terminal(shop):
    thread = await shop.open()
    await thread.say("one")
    second = await fork(shop, thread)

    await second.say("status")

    assert second.last(Overview).session is None


async def test_deleting_a_message_erases_it_from_a_forks_hand_off(shop):
    thread = await shop.open()
    regretted = await thread.say("a regretted wish")
    await thread.say("a lasting wish")
    await thread.say("new session")
    await thread.say("go on")
    second = await fork(shop, thread)

    await thread.amend(regretted, None)
    await second.say("look")

    system = shop.tasks[-1].spec.system
    assert "a lasting wish" in system and "a regretted wish" not in system


async def test_a_fork_is_refused_in_place_and_in_the_middle_of_a_request(harness, host, thread):
    host.next_run(asking("Which?"))
    await thread.say("one")
    assert await thread.ask("!fork") == ["ForkRefused.busy"]

    host.machine.base = ""
    await (in_place := harness.thread("other")).say("one")
    assert await in_place.ask("!fork") == ["ForkRefused.in_place"]


@pytest.mark.parametrize(
    ("call", "is_denied"),
    [
        ({"file": "/data/worktrees/login/a.py"}, True),
        ({"file": "src/../../login/a.py"}, True),
        ({"text": "cd ~/data/worktrees/'login' && make"}, True),
        ({"text": "sed -i s/a/b/ ../login/a.py"}, True),
        ({"summary": "Read /data/worktrees/login/a.py"}, True),
        ({"file": "/data/worktrees/login-2/a.md", "text": "was /data/worktrees/login"}, False),
        ({"text": "cat /data/worktrees/login-2/features/login/REQ.md"}, False),
        ({"text": "git diff iteration/login"}, False),
    ],
)
async def test_only_calls_that_name_the_old_worktree_are_denied(call, is_denied):
    root = "/data/worktrees/login-2"
    pending = runs.PendingToolCall("1", "Tool", **{"summary": "", "text": "", "cwd": root} | call)

    result = await OldPathGuard(("/data/worktrees/login",), root).before_call(pending)

    assert (root in result.deny) is is_denied


async def test_abandoning_ends_a_merge_that_is_being_checked_and_keeps_the_work(shop):
    thread = await shop.open(smoke_check="true")
    await shop.work(thread, "echo 1 > a")
    shop.sh("echo x > loose; git add loose; git commit -qm more", shop.worktree)

    async with shop.blocking("run_in_worktree"):
        await thread.say("finish iteration")
        await thread.say("abandon iteration")
    await shop.harness.wait(MINUTE)

    told = thread.last(Abandoned)
    assert (told.stopped, told.has_merged) == (1, False)
    assert shop.files() == ["README.md"] and not shop.worktree.exists()
    await thread.press(*told.actions)
    await thread.say("finish iteration")
    assert shop.files() == ["README.md", "a", "loose"]


async def test_an_old_button_cannot_merge_an_abandoned_iteration(shop):
    thread = await shop.open(protected_paths=["a"])
    await shop.merge(thread, "echo 1 > a")
    [confirm] = (action for action in thread.last(Halted).actions if action.verb == "confirm")
    await thread.say("abandon iteration")

    await thread.press(confirm)

    assert shop.files() == ["README.md"]
