"""The user's own uncommitted files stop a merge or a rollback, and a tap moves them aside."""

from router.features.delivery.notices import Halted, RolledBack, Stashed
from tests.router.features.delivery.shop import COMMIT, MERGED
from tests.router.features.delivery.test_results import buttons, render


async def test_only_the_files_in_the_way_are_stashed_and_the_merge_then_lands(shop):
    shop.sh(f"echo 1 | tee gone other > '[o]ther'; echo ignored > .gitignore; {COMMIT}")
    thread = await shop.open(smoke_check="true")
    await shop.work(thread, "echo theirs | tee gone '[o]ther' 新 > ignored; git add -f ignored")
    shop.sh("echo mine | tee '[o]ther' 新 ignored other > notes; git rm -q gone")
    assert await thread.ask("!stash") == ["Stashed.nothing"]

    assert await thread.ask("finish iteration") == ["Halted.gate"]
    halted = thread.last(Halted)
    assert "[o]ther\ngone\nignored\n新" in render(halted).text
    assert render(halted).text.count("❌") == 1  # no check has failed
    await shop.harness.restart(crash=True)
    await thread.press(buttons(halted)["Stash my changes"])
    await thread.press(buttons(thread.last(Stashed))["Try again"])

    assert thread.unread()[-1:] == MERGED
    assert shop.sh("git status --porcelain").split() == ["M", "other", "??", "notes"]
    assert shop.sh("git show 'stash:[o]ther' stash:新 stash:ignored").split() == ["mine"] * 3
    assert await thread.ask("!stash") == ["Stashed.nothing"]


async def test_a_rollback_that_an_edit_has_stopped_is_finished_with_two_taps(shop):
    thread = await shop.open()
    assert await shop.merge(thread, "echo theirs > README.md") == MERGED
    shop.sh("echo mine > README.md")
    await thread.say("!rollback")
    stash = buttons(thread.last(RolledBack))["Stash my changes"]
    await thread.press(stash)
    await thread.press(stash)
    assert thread.last(Stashed).why == "done" and len(shop.sh("git stash list").splitlines()) == 1

    await thread.press(buttons(thread.last(Stashed))["Try again"])
    assert thread.last(RolledBack).why == "undone"
    assert shop.sh("cat README.md; git show stash:README.md").split() == ["shop", "mine"]
