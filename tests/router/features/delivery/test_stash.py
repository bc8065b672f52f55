"""The user's own uncommitted files stop a merge or a rollback, and a tap moves them aside."""

import pytest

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


async def stash_and_merge(shop, theirs, mine):
    shop.sh(f"seq 9 > lines; touch gone; echo 'lines merge=union' > .gitattributes; {COMMIT}")
    thread = await shop.open()
    await shop.work(thread, theirs)
    shop.sh(mine)
    await thread.say("finish iteration")
    await thread.say("!stash")
    assert (await thread.ask("finish iteration"))[-1:] == MERGED
    return thread


async def test_stashed_work_is_put_back_on_top_of_the_merge_and_a_copy_stays(shop):
    thread = await stash_and_merge(
        shop, "sed -i s/1/a/ lines; chmod +x lines", "sed -i s/9/z/ lines"
    )
    for _ in range(2):
        await thread.press(buttons(thread.last(Stashed))["Put my changes back"])
        assert thread.unread() == ["StashPutBack.done"]
        assert shop.sh("test -x lines && cat lines").split() == list("a2345678z")
    assert shop.sh("git diff --name-only; git stash list | wc -l").split() == ["lines", "1"]

    shop.sh("git update-index --assume-unchanged lines; echo newer > lines")
    assert await thread.ask("!unstash") == ["StashPutBack.edited"]
    assert shop.sh("cat lines") == "newer"


@pytest.mark.parametrize("mine", ["echo mine > gone", "rm gone", "sed -i s/1/b/ lines"])
async def test_no_file_is_put_back_if_one_conflicts(shop, mine):
    theirs = "sed -i s/1/a/ lines; echo theirs > gone"
    thread = await stash_and_merge(shop, theirs, f"sed -i s/9/z/ lines; {mine}")

    assert await thread.ask("!unstash") == ["StashPutBack.conflict"]
    assert shop.sh("git status --porcelain") == "" and "z" in shop.sh("git show stash:lines")


@pytest.mark.parametrize("setting", ["text=auto", "eol=crlf"])
async def test_a_file_that_is_put_back_keeps_its_crlf_line_endings(shop, setting):
    rule = f"mkdir -p .git/info; echo 'dos {setting}' > .git/info/attributes"
    commit = rf"printf '%s\r\n' 1 2 3 > dos; {COMMIT}"
    shop.sh(f"{commit}; {rule}" if setting == "text=auto" else f"{rule}; {commit}")
    thread = await stash_and_merge(shop, "sed -i s/1/a/ dos", "sed -i s/3/z/ dos")

    for _ in range(2):
        assert await thread.ask("!unstash") == ["StashPutBack.done"]
        assert shop.sh(r"tr '\r' R < dos").split() == ["aR", "2R", "zR"]
