"""An iteration works as the user's own checkout does, in projects as people keep them."""

import shutil
import sys

import pytest

from router.commands.results.notices import DiffShown
from router.features.delivery.notices import DeliveryStatus, Halted
from router.model.notices import BindingReceipt, Overview
from tests import projects
from tests.router.features.delivery.shop import COMMIT, DOCUMENTS, MERGED, deliver, halt_reasons
from tests.router.harness import DAY


async def test_a_package_in_a_monorepo_gets_a_worktree_of_the_whole_repository(shop):
    web = projects.add_packages(shop.path, shop.env)
    projects.add_ignored_files(web, shop.env)
    projects.commit(web, shop.env, {".worktreeinclude": "/.env\n"}, "Include")
    shop.sh("echo unfinished > api/server.py; touch api/new.py")
    checks = {"smoke_check": "test -f index.js -a -f .env", "deploy": "pwd > ../../../deployed"}
    thread = await shop.open(path=web, protected_paths=["secret/"], **checks)

    await shop.work(thread, f"test -f .env; echo 'x = 1' > app.py; {DOCUMENTS}", deliver("T2"))
    assert shop.worktree.name == "web" and (shop.worktree.parent / "api/server.py").exists()
    assert not shop.tasks[-1].replies[0].is_error and "web/app.py" not in shop.files()
    await thread.say("!diff")
    assert "web/app.py" in thread.last(DiffShown).patch
    assert await shop.merge(thread, "mkdir secret; touch secret/a") == ["Halted.protected"]
    assert await thread.ask("!confirm") == MERGED

    assert "web/app.py" in shop.files() and not [f for f in shop.files() if ".cc" in f]
    assert shop.sh("git status --porcelain") == "M api/server.py\n?? api/new.py"
    assert shop.sh("cat ../../deployed") == str(web)
    assert await shop.merge(thread, "echo 'def (' > app.py") == ["Halted.gate"]
    assert halt_reasons(thread) == ["syntax"]


async def test_a_worktree_has_the_checkouts_submodule_notes_and_hooks(shop):
    upstream = projects.add_submodule(shop.path, shop.env)
    projects.add_local_notes(shop.path, shop.env)
    projects.add_husky_hook(shop.path, shop.env, f"pwd >> {shop.root}/hooked")
    shop.sh("mkdir api; echo api notes > api/CLAUDE.local.md")
    origin = shop.sh("git -C vendor/lib remote get-url origin")
    shutil.rmtree(upstream)  # as with no network

    await shop.work(await shop.open(), "touch a")
    tree = shop.worktree
    assert shop.sh("cat vendor/lib/lib.py api/CLAUDE.local.md", tree) == "VERSION = 1\napi notes"
    assert {
        name: (tree / name).read_text() for name in projects.LOCAL_NOTES
    } == projects.LOCAL_NOTES
    assert shop.sh("git -C vendor/lib remote get-url origin", tree) == origin
    assert shop.sh("cat ../../hooked") == str(tree)
    assert shop.sh("git show --format= --name-only", tree) == "a"


async def test_notes_that_the_user_has_not_ignored_are_there_but_never_committed(shop):
    projects.write(shop.path, projects.LOCAL_NOTES)
    projects.add_hook(shop.path, shop.env, "exit 1", "post-checkout")
    thread = await shop.open()
    assert await shop.merge(thread, "cat CLAUDE.local.md .claude/settings.local.json > a") == MERGED
    assert shop.files() == ["README.md", "a"]


async def test_a_submodules_commit_lands_in_the_checkout_and_leaves_with_a_rollback(shop):
    projects.add_submodule(shop.path, shop.env)
    thread = await shop.open(smoke_check="grep 2 vendor/lib/lib.py")
    change = f"(cd vendor/lib; echo 'VERSION = 2' > lib.py; {COMMIT})"
    assert await shop.merge(thread, change) == MERGED
    assert shop.sh("cat vendor/lib/lib.py; git status --porcelain") == "VERSION = 2"
    assert (await thread.ask("!rollback"))[-1] == "RolledBack.undone"
    assert shop.sh("cat vendor/lib/lib.py; git status --porcelain") == "VERSION = 1"


async def test_three_idle_days_lose_nothing_and_status_shows_the_space(shop):
    projects.add_ignored_files(shop.path, shop.env)
    thread = await shop.open()
    await shop.work(thread, "touch a; echo KEY=mine > .env; head -c 5000 /dev/zero > db.sqlite3")
    async with shop.blocking("close_workspace"):
        await shop.harness.skip(3 * DAY + 60)
        await shop.harness.stop()  # between the archive and the removal
        await shop.harness.start()
    await shop.harness.skip(60)
    assert not shop.worktree.exists()
    await shop.harness.channel.say("status")
    assert shop.harness.channel.last(Overview).kept_bytes == 5009

    await shop.work(thread, "cp .env seen")
    assert (shop.worktree / "seen").read_text() == "KEY=mine\n"


async def test_no_state_file_is_committed_to_a_repository_that_claude_makes(shop):
    shop.sh("rm -rf .git README.md")
    thread = await shop.open()
    await thread.say("the password is hunter2")
    await shop.work(thread, "git init -qb main; touch a")
    assert not thread.last(BindingReceipt).branch and shop.files() == ["a"]
    card = shop.path / ".cc/tasks/1.md"
    assert "hunter2" in card.read_text() and card.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "slip",
    [
        f"git add -f .env; {COMMIT}; git rm -q .env",
        f"cp .env settings.txt; {COMMIT}; git rm -q settings.txt",
        f"mv .env .env.prod; git add -f .env.prod; {COMMIT}; git rm -q .env.prod",
    ],
)
async def test_a_private_file_in_any_commit_stops_the_merge_whatever_the_user_says(shop, slip):
    projects.add_ignored_files(shop.path, shop.env)
    projects.ignore(shop.path, shop.env, ".env.prod")
    projects.commit(shop.path, shop.env, {".worktreeinclude": ".env*\n"}, "Include")
    thread = await shop.open()
    await shop.merge(thread, f"touch a; echo PORT= > .env.example; {slip}")
    assert (
        halt_reasons(thread) == ["leaked"]
        and "example" not in thread.last(Halted).findings[0].detail
    )
    assert await thread.ask("!confirm") == ["DeliveryNote.nothing_to_confirm"]
    shop.script_turn("git reset -q --soft main")
    assert (await thread.ask("!mend"))[-1:] == MERGED
    assert "pay-" not in shop.sh("git log -p main") and ".env.example" in shop.files()


@pytest.mark.parametrize("slip", ["echo KEY=1 > .env; git add -f .env", "cp {checkout}/.env keys"])
async def test_an_ignored_env_file_is_private_with_no_include_list(shop, slip):
    projects.add_ignored_files(shop.path, shop.env)
    thread = await shop.open()
    await shop.merge(thread, slip.format(checkout=shop.path))
    assert halt_reasons(thread) == ["leaked"] and shop.files() == [".gitignore", "README.md"]


async def test_syntax_that_is_newer_than_the_bots_python_merges(shop):
    thread = await shop.open()
    newer = "type Pair[T] = tuple[T, T]\ndef f[T](x: T): return t'{x}'"
    assert await shop.merge(thread, f'echo "{newer}" > app.py') == MERGED
    await shop.harness.restart(projects={"shop": {"python": sys.executable}})
    assert await shop.merge(thread, "echo 'def broken(:' > b.py") == ["Halted.gate"]
    assert await thread.ask("!confirm") == MERGED


@pytest.mark.parametrize("has_key", [True, False])
async def test_where_commits_are_signed_so_are_ours_or_the_user_is_told(shop, has_key):
    signer = shop.root / "sign"
    signature = "-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n"
    works = f"cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED ' >&2; printf -- '{signature}'"
    signer.write_text(f"#!/bin/sh\n{works if has_key else 'exit 2'}\n")
    signer.chmod(0o755)
    thread = await shop.open()
    await shop.work(thread, "touch a")
    shop.sh(f"git config commit.gpgSign true; git config gpg.program {signer}")

    assert await thread.ask("finish iteration") == MERGED
    warnings = [warning.why for warning in thread.last(DeliveryStatus).gates.checks[1].warnings]
    assert ("gpgsig" in shop.sh("git cat-file commit main"), warnings) == (
        (True, []) if has_key else (False, ["unsigned"])
    )
    is_told = "DeliveryNote.revert_unsigned" in await thread.ask("!rollback")
    assert ("gpgsig" in shop.sh("git cat-file commit main"), is_told) == (has_key, not has_key)


async def test_a_huge_diff_has_every_file_and_says_what_is_cut(shop):
    thread = await shop.open()
    await shop.work(thread, "seq 1500000 > big.txt; echo the end > later.txt")
    await thread.say("!diff")
    changes = thread.last(DiffShown)
    assert changes.files_cut == 1 and len(changes.patch) < 8.1 * 2**20
    assert "more bytes of this file's changes]\ndiff --git a/later.txt" in changes.patch
    assert changes.patch.endswith("+the end")
