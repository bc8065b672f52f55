"""What must hold before the gates begin."""

import pytest

from relay import runs
from relay.repo import BranchStatus
from relay.workspace import Workspace
from router.features.delivery import closing_check
from router.features.delivery.store import Scope
from router.model.records import Lane
from tests.router.features.delivery.shop import COMMIT, DOCUMENTS, MERGED, deliver, halt_reasons

LATER = "DeliveryNote.finish_later"


async def test_finishing_waits_for_the_task_unless_it_is_stopped_superseded_or_fails(shop):
    thread, harness = await shop.open(), shop.harness

    async def finish_while_busy():
        shop.turns.append(("",))
        await thread.say("more")
        assert await thread.ask("finish iteration") == [LATER]

    await thread.say("hello")
    assert await thread.ask("finish iteration") == ["DeliveryNote.nothing_to_merge"]
    await shop.work(thread, "touch a")
    await finish_while_busy()
    assert await thread.ask("stop") == ["Stopped"]

    await finish_while_busy()
    await thread.say("and this")
    await harness.continue_run(runs.Answered("done"))
    assert thread.unread()[-1] == "DeliveryNote.overtaken"

    await finish_while_busy()
    await harness.continue_run(runs.Failed("error"))
    assert thread.unread()[-1] == "DeliveryNote.work_failed" and shop.files() == ["README.md"]
    assert await thread.ask("finish iteration") == MERGED
    assert await thread.ask("finish iteration") == ["DeliveryNote.already_merged"]

    shop.sh(f"touch by-hand; {COMMIT}", shop.worktree)
    await finish_while_busy()
    await harness.restart(crash=True)
    assert thread.unread()[-1:] == MERGED and "by-hand" in shop.files()


async def test_merging_past_the_closing_check_takes_only_the_branch_and_keeps_the_rest(shop):
    thread = await shop.open()
    await shop.work(thread, "touch a")
    shop.sh(f"git switch -qc aside; touch b; {COMMIT}; touch loose", shop.worktree)
    assert await thread.ask("finish iteration") == ["Answer", "Answer", "Halted.closing"]
    assert halt_reasons(thread) == ["off_branch", "uncommitted"]
    assert await thread.ask("!confirm") == MERGED
    assert shop.files() == ["README.md", "a"] and (shop.worktree / "loose").exists()


async def test_a_private_file_is_leaked_for_as_long_as_any_commit_holds_it(shop):
    shop.sh(f"echo .env > .worktreeinclude; {COMMIT}; echo KEY=1 > .env")
    thread = await shop.open()
    await shop.work(thread, "touch a", deliver("T1"))
    assert ".env" in shop.tasks[-1].replies[0].text
    shop.sh("git rm -q --cached .env; git commit -qm hide", shop.worktree)
    await thread.say("finish iteration")
    assert halt_reasons(thread) == ["leaked"]


async def test_a_fix_asked_for_during_the_gates_needs_no_documents_of_its_own(shop):
    thread = await shop.open(smoke_check="true")
    await shop.work(thread, DOCUMENTS, deliver("T2"))
    async with shop.blocking("shell"):
        await thread.say("finish iteration")
        await shop.work(thread, "touch fix", deliver("T1"))
    assert "fix" not in shop.files()
    assert await thread.ask("finish iteration") == MERGED and "fix" in shop.files()


class Documents:
    """A history in which every document has one text before, and another after."""

    def __init__(self, old, new):
        self.repo, self._texts = self, {"old": old, "new": new}

    async def edits(self, project, origin, head, path):
        return ()

    async def read(self, project, commit, path):
        return self._texts[commit]


async def faults(old, new):
    lane = Lane("shop", 1, 1, Workspace("", "", ""), 0, "login")
    standing = BranchStatus("new", "old", True, (), ())
    return {
        f.why for f in await closing_check.check(Documents(old, new), lane, Scope("T2"), standing)
    }


@pytest.mark.parametrize(
    "form",
    [
        "\ufeffVersion: 1.{}\r\n",
        "# Shop\n\n**Version**: v1.{}",
        "_Document version: 0.{}-beta_",
        "> 状态：草稿 · 版本号：１．{}",
        "需求文档版本 V{}",
        "| Version | 2.{} |",
        "## Version\n\n1.{}",
        "# Requirements (v1.{})",
        "Python version: 3.11\nVersion: {}",
    ],
)
async def test_a_version_line_is_read_as_people_write_it(form):
    old = form.format(1)
    assert await faults(old, form.format(2)) == await faults("", old) == set()
    assert await faults(old, f"{old}\nIt now calls the shop's API, version 7.") == {"same_version"}
    assert await faults(old, old) == {"unchanged"}


async def test_a_restyled_version_is_not_raised_and_a_blank_document_is_missing():
    assert await faults("Version: 1.0", "**version** v1.0.") == {"same_version"}
    assert await faults("Version: 1.0", "\ufeff\r\n") == {"no_document"}


async def test_a_directory_without_git_is_neither_reviewed_nor_merged(shop):
    shop.sh("rm -rf .git")
    thread = await shop.open("codex")
    shop.turns.append(("touch login.py", deliver("T2"), runs.Answered("done")))
    assert await thread.ask("do it") == ["BindingReceipt.new", "Answer"]
    for command in ("!review", "finish iteration"):
        assert await thread.ask(command) == ["DeliveryNote.in_place"]
    assert await thread.ask("!diff") == ["SimpleReply.not_git"]
    assert (shop.path / "login.py").exists() and not shop.reviews
