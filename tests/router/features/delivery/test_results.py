"""The buttons under an answer that changed files, and the changes that they show."""

import pytest

from bot.render.catalogue import Catalogue
from bot.render.renderer import Renderer
from relay import runs
from relay.masking import Mask
from relay.patches import FileChange
from router.commands.results.notices import DiffShown, FileDiffShown, StaleResult
from router.model.notices import Answer, SimpleReply, Stopped, TaskFailed
from router.model.settings import Settings
from tests.router.features.delivery.shop import COMMIT

render = Renderer(Catalogue(Settings(language="en", timezone="UTC")), Mask(()))


def buttons(notice):
    """The actions of its buttons and of its menu's items, by label."""
    shown = render(notice).controls
    return {item.label: item.action for control in shown for item in control.items or [control]}


async def start_changing(shop, thread, script):
    """Have Claude run the script in a tool call, and leave its turn running."""
    shop.turns.append(("", runs.PendingToolCall("1", "Bash", "Bash", "true", is_shell=True)))
    await thread.say("do it")
    shop.sh(script, shop.worktree)


async def change(shop, thread, script):
    """Have Claude run the script and answer. Returns the buttons under its answer."""
    await start_changing(shop, thread, script)
    await shop.harness.continue_run(runs.Answered("done"))
    return buttons(thread.last(Answer))


async def test_only_an_answer_that_changed_something_has_buttons_and_one_tap_merges_it(shop):
    thread = await shop.open()
    assert await change(shop, thread, "cat README.md") == {}
    result = await change(shop, thread, f"echo fix > fix.txt && {COMMIT}")
    labels = [control.label for control in render(thread.last(Answer)).controls]
    assert labels == ["Changes", "Undo turn", "Finish", "More…"]
    await thread.say("why?")
    await shop.harness.restart(crash=True)

    assert await thread.press(result["Finish"]) is None
    assert "fix.txt" in shop.files()
    assert (await thread.press(result["Undo turn"])).why == "merged"
    await thread.press(result["Changes"])
    assert thread.last(DiffShown).files == (FileChange("fix.txt", 1),)


async def test_a_stale_button_does_nothing_and_says_what_has_happened_since(shop):
    thread = await shop.open()
    first = await change(shop, thread, f"echo 1 > a.txt && {COMMIT}")
    shop.turns.append(("",))
    await thread.say("why?")
    assert await thread.press(first["Finish"]) == StaleResult("working", request="why?")
    await shop.harness.continue_run(runs.Answered("because"))
    assert await thread.press(first["Undo turn"]) == StaleResult("answered", request="why?")
    second = await change(shop, thread, f"echo 2 > a.txt && {COMMIT}")
    assert (await thread.press(first["Finish"])).why == "changed"
    assert (await shop.harness.thread("other").press(second["Finish"])).why == "moved"
    await thread.press(second["Abandon the iteration"])
    assert (await thread.press(second["Finish"])).why == "abandoned"
    assert shop.files() == ["README.md"]


async def test_a_failed_turn_can_be_seen_undone_or_continued_but_not_merged_with_a_tap(shop):
    thread = await shop.open()
    await start_changing(shop, thread, "echo 1 > half.txt")
    await shop.harness.continue_run(runs.Failed("error", "boom"))
    failed = buttons(thread.last(TaskFailed))
    assert list(failed) == ["Continue", "Changes", "Undo turn"]
    await shop.harness.restart(crash=True)

    await thread.press(failed["Changes"])
    assert thread.last(DiffShown).files == (FileChange("half.txt", 1),)
    await thread.press(failed["Undo turn"])
    assert not (shop.worktree / "half.txt").exists()
    assert await thread.press(failed["Continue"]) == StaleResult("undone")


async def test_a_failed_task_is_continued_once_with_a_tap(shop):
    thread = await shop.open()
    shop.turns.append(("", runs.Failed("error", "boom")))
    await thread.say("do it")
    [again] = thread.last(TaskFailed).actions
    assert await thread.press(again) is None
    assert shop.tasks[-1].spec.prompt.text == "继续"
    assert await thread.press(again) == SimpleReply("too_late") and len(shop.tasks) == 2


async def test_a_stopped_turn_has_buttons_only_if_it_has_written(shop):
    thread = await shop.open()
    shop.turns.append(("",))
    await thread.say("think")
    await thread.say("stop")
    assert buttons(thread.last(Stopped)) == {}

    await start_changing(shop, thread, "echo 1 > half.txt")
    await thread.say("stop")
    stopped = buttons(thread.last(Stopped))
    assert list(stopped) == ["Changes", "Undo turn"]
    await thread.press(stopped["Undo turn"])
    assert not (shop.worktree / "half.txt").exists()


async def test_undo_and_redo_count_turns_as_diff_does(shop):
    thread = await shop.open()
    await thread.say("why?")
    await change(shop, thread, "echo 1 > a.txt")
    await change(shop, thread, "echo 2 > a.txt")
    assert await thread.ask("!undo 3") == ["UndoRefused.no_such_turn"]
    assert await thread.ask("!undo 1") == ["UndoRefused.not_latest"]
    assert await thread.ask("!undo turn 2") == ["TurnRestored.undo"]
    assert (shop.worktree / "a.txt").read_text() == "1\n"
    assert await thread.ask("!redo 2") == ["TurnRestored.redo"]


async def test_a_second_tap_on_undo_does_not_take_back_an_earlier_turn(shop):
    thread = await shop.open()
    await change(shop, thread, "echo 1 > a.txt")
    second = await change(shop, thread, "echo 2 > a.txt")
    assert await thread.press(second["Undo turn"]) is None
    assert await thread.press(second["Undo turn"]) == StaleResult("undone")
    assert (shop.worktree / "a.txt").read_text() == "1\n"


async def test_changes_shows_one_turn_or_the_iteration_and_then_a_file_at_a_time(shop):
    thread = await shop.open()
    first = await change(shop, thread, f"seq 9 > old.txt; echo x > link; {COMMIT}")
    await change(
        shop,
        thread,
        "mv old.txt 新.txt; ln -sf README.md link; seq 2000 > long.txt; printf '\\0' > pic.bin; "
        "echo KEY=hunter2 > .env",
    )
    await thread.press(first["Changes"])
    assert [file.path for file in thread.last(DiffShown).files] == ["link", "old.txt"]
    await thread.press(buttons(thread.last(DiffShown))["Whole iteration"])
    assert "old.txt" not in thread.last(DiffShown).patch
    assert "hunter2" not in thread.last(DiffShown).patch
    await thread.press(buttons(thread.last(DiffShown))["Last turn only"])
    listing = thread.last(DiffShown)
    assert listing.files == (
        FileChange("link", 1, 1),
        FileChange("long.txt", 2000),
        FileChange("pic.bin", is_binary=True),
        FileChange("新.txt", renamed_from="old.txt"),
    )
    assert b"\n+2000\n" in render(listing).files[0].data

    await thread.press(buttons(listing)["Next file"])
    long = render(thread.last(FileDiffShown))
    assert "```diff\n" in long.text and "+1999" not in long.text and "file 2/4" in long.footer
    assert long.files[0].data.endswith(b"+2000\n")
    await thread.press(buttons(thread.last(FileDiffShown))["4 新.txt"])
    assert "rename from old.txt" in render(thread.last(FileDiffShown)).text
    assert "Next file" not in buttons(thread.last(FileDiffShown))


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("！ＤＩＦＦ　２", "FileDiffShown"),
        ("!diff 3", "NoSuchChange.file"),
        ("!diff 0", "NoSuchChange.file"),
        ("!diff 本轮", "NoSuchChange.no_turns"),
        ("!diff everything", "Misused"),
    ],
)
async def test_what_follows_diff_is_checked(thread, text, reply):
    await thread.say("hello")
    assert await thread.ask(text) == [reply]
