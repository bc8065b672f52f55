"""Merging, archiving and rolling back in the less usual ways of keeping a repository."""

import pytest

from router.features.delivery.notices import Halted, RolledBack
from router.model.notices import Held
from tests import projects
from tests.router.features.delivery.shop import COMMIT, DOCUMENTS, MERGED
from tests.router.harness import DAY


async def resume_after_archive(shop, thread):
    await shop.harness.skip(4 * DAY)
    await thread.say("go on")


@pytest.mark.parametrize(
    ("script", "folder"),
    [
        ("", "vendor/lib"),
        ("git init -q --separate-git-dir ../../shop.git", "."),
        ("git worktree add -q -b '功能/x#1' ../linked", "../linked"),
    ],
    ids=["submodule", "separate git directory", "linked worktree"],
)
async def test_a_project_whose_repository_lies_elsewhere_merges_and_rolls_back(
    shop, script, folder
):
    shop.sh(script)
    projects.add_submodule(shop.path, shop.env)
    project = (shop.path / folder).resolve()
    thread = await shop.open(path=project, deploy=f"pwd > {shop.root}/deployed")
    assert await shop.merge(thread, "touch a") == MERGED
    assert (project / "a").exists() and shop.sh("cat ../../deployed") == str(project)
    await thread.say("!rollback")
    assert not (project / "a").exists() and not shop.sh("git status --porcelain", project)


async def test_a_submodule_that_claude_adds_is_there_for_checks_archives_and_the_checkout(shop):
    library = projects.repository(shop.root / "library", shop.env)
    thread = await shop.open(smoke_check="test -f lib/own")
    await shop.work(thread, f"git -c protocol.file.allow=always submodule -q add {library} lib")
    await resume_after_archive(shop, thread)
    assert (shop.worktree / "lib/README.md").exists()

    assert await shop.merge(thread, f"(cd lib; touch own; {COMMIT})") == MERGED
    assert (shop.path / "lib/own").exists() and not shop.sh("git status --porcelain")
    assert shop.sh("git -C lib remote get-url origin") == str(library)
    await thread.say("!rollback")
    assert thread.last(RolledBack).why == "undone"
    assert await thread.ask("finish iteration") == MERGED
    assert (shop.path / "lib/own").exists() and not shop.sh("git status --porcelain")


async def test_a_commit_in_a_nested_submodule_reaches_the_checkout(shop):
    projects.add_submodule(shop.path, shop.env)
    projects.add_submodule(shop.path / "vendor/lib", shop.env, "inner")
    shop.sh(COMMIT)
    change = f"(cd vendor/lib; (cd inner; touch b; {COMMIT}); {COMMIT})"
    assert await shop.merge(await shop.open(), change) == MERGED
    assert (shop.path / "vendor/lib/inner/b").exists() and not shop.sh("git status --porcelain")


async def test_in_a_sparse_checkout_the_documents_can_be_committed(shop):
    projects.add_packages(shop.path, shop.env)
    shop.sh("git sparse-checkout set web")
    assert await shop.merge(await shop.open(), DOCUMENTS) == MERGED
    assert [name for name in shop.files() if name.endswith("/REQ.md")]
    assert "api/server.py" in shop.files() and shop.sh("git sparse-checkout list") == "web"


@pytest.mark.parametrize("has_output", [True, False])
async def test_what_a_clean_filter_keeps_out_of_git_outlasts_an_archive(shop, has_output):
    shop.sh("git config filter.strip.clean 'grep -v output'")
    projects.commit(shop.path, shop.env, {".gitattributes": "*.ipynb filter=strip\n"}, "Strip")
    thread, text = await shop.open(), "cell\n" + "output\n" * has_output
    await shop.work(thread, f"printf '{text}' > a.ipynb")
    await shop.harness.skip(4 * DAY)
    assert shop.worktree.exists() == has_output
    await thread.say("go on")
    assert (shop.worktree / "a.ipynb").read_text() == text


async def test_a_failed_fast_forward_puts_back_a_folder_that_was_becoming_a_link(shop):
    files = {"a/x": "old", "b/x": "other", ".gitattributes": "z filter=fail\n"}
    projects.commit(shop.path, shop.env, files, "Add folders")
    shop.sh(
        f"git config filter.fail.smudge 'test \"$PWD\" != {shop.path} && cat';"
        "git config filter.fail.clean cat; git config filter.fail.required true"
    )
    news = await shop.merge(await shop.open(), "rm -r a; ln -s b a; echo z > z")
    assert news == ["Halted.gate"]
    assert not shop.sh("git status --porcelain") and shop.sh("cat a/x b/x") == "oldother"


async def test_a_base_whose_worktree_is_missing_is_named_with_the_fix(shop):
    shop.sh("git checkout -qb wip; git worktree add -q ../other main; rm -r ../other")
    thread = await shop.open(base="main")
    await shop.merge(thread, "touch a")
    assert "git worktree prune" in thread.last(Halted).findings[0].detail
    shop.sh("git worktree prune")
    assert await thread.ask("finish iteration") == MERGED


async def test_a_branch_in_the_way_of_the_iterations_own_is_named_with_the_fix(shop):
    shop.sh("git branch iteration")
    thread = await shop.open()
    await thread.say("go")
    assert "git branch -m iteration" in thread.last(Held).detail
