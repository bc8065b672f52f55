"""A base whose upstream moves: starting, finishing, a failed fetch, and `!sync`."""

import asyncio

import pytest

from relay.git.remotes import upstreams
from relay.processes.spawn import Processes
from router.features.delivery.notices import Stashed
from router.features.delivery.upstream import fetching
from router.features.delivery.upstream.notices import SyncFailed, UpstreamDiverged
from tests.router.features.delivery.shop import COMMIT, MERGED, halt_reasons

SYNCED = ["Gates", "UpstreamMerged"]


@pytest.fixture
def team(shop):
    """Gives the shop a remote. Calling it commits a script's changes there."""
    remote = shop.root / "team"
    shop.sh(f"git clone -q --template= . {remote}; git remote add origin {remote}")
    shop.sh("git fetch -q origin; git branch -qu origin/main")
    return lambda script: shop.sh(f"{script}; {COMMIT}; git rev-parse HEAD", remote)


async def cards(shop):
    return [kind for (kind,) in await shop.harness.rows("SELECT kind FROM open_cards")]


async def diverge(shop, team, theirs="touch theirs", mine="touch mine", **settings):
    team(theirs)
    shop.sh(f"{mine}; {COMMIT}")
    thread = await shop.open(**settings)
    assert "UpstreamDiverged" in await thread.ask("hello")
    return thread


async def test_work_starts_from_an_upstream_that_leads_and_merges_onto_its_newest_commit(
    shop, team
):
    before, first = shop.sh("git rev-parse main"), team("touch first")
    thread = await shop.open(protected_paths=["first", "second"])
    assert "UpstreamNote.started" in await shop.work(thread, "touch a")
    assert shop.sh("git rev-parse HEAD^", shop.worktree) == first
    assert shop.sh("git rev-parse main") == before and not (shop.path / "first").exists()

    second = team("touch second")
    assert await thread.ask("finish iteration") == MERGED
    assert shop.sh("git rev-parse main^") == second and (shop.path / "second").exists()

    await thread.say("!rollback")
    assert shop.files() == ["README.md", "first", "second"]


async def test_the_upstreams_commits_are_not_the_iterations_work(shop, team):
    team("touch first")
    thread = await shop.open()
    await thread.say("hello")
    assert await thread.ask("finish iteration") == ["DeliveryNote.nothing_to_merge"]


async def test_a_base_that_is_ahead_is_used_and_a_merged_iteration_fetches_again(shop, team):
    shop.sh(f"touch mine; {COMMIT}")
    thread = await shop.open()
    assert await shop.merge(thread, "test -e mine; touch a") == MERGED
    team(f"git pull -q {shop.path} main; touch later")
    assert "UpstreamNote.started" in await thread.ask("more")
    assert (shop.worktree / "later").exists()


async def test_edits_in_the_way_of_the_upstream_stop_the_merge_and_nothing_moves(shop, team):
    team("echo theirs > README.md")
    before, thread = shop.sh("echo mine > README.md; git rev-parse main"), await shop.open()
    assert await shop.merge(thread, "grep -q theirs README.md; touch a") == ["Halted.gate"]
    assert halt_reasons(thread) == ["in_the_way"]
    assert shop.sh("git rev-parse main; cat README.md") == f"{before}\nmine"


async def test_a_failed_fetch_is_told_once_at_the_start_and_once_at_the_finish(shop, team):
    shop.sh(f"git remote set-url origin {shop.root}/nowhere")
    thread = await shop.open()
    assert (await shop.work(thread, "touch a")).count("FetchFailed.failed") == 1
    assert "FetchFailed.failed" not in await thread.ask("and?")
    assert await thread.ask("finish iteration") == ["FetchFailed.failed", *MERGED]


async def test_a_slow_fetch_holds_a_request_for_two_seconds_and_goes_on(shop, team, monkeypatch):
    fetch, released = fetching.fetch, asyncio.Event()

    async def slow(*arguments):
        await released.wait()
        return await fetch(*arguments)

    monkeypatch.setattr(fetching, "fetch", slow)
    team("touch first")
    thread = await shop.open()
    await thread.say("hello")
    assert not shop.tasks
    await shop.harness.wait(2)
    assert thread.unread()[-1] == "Answer"
    released.set()
    await shop.harness.until_idle()
    assert thread.unread() == ["UpstreamNote.late"]


async def test_a_project_without_an_upstream_is_not_asked_about_one(shop, monkeypatch):
    thread, capture, commands = await shop.open(), Processes.capture, []

    async def spy(self, argv, *arguments, **options):
        commands.append(argv)
        return await capture(self, argv, *arguments, **options)

    monkeypatch.setattr(Processes, "capture", spy)
    monkeypatch.setattr(shop.harness.host.machine.repo, "upstream", None)
    assert (await thread.ask("hello"))[-1] == "Answer"
    assert commands and not [c for c in commands if upstreams.FORMAT in c or "fetch" in c]
    assert await thread.ask("!sync") == ["UpstreamNote.none"]


async def test_one_tap_after_a_restart_merges_a_diverged_upstream_through_the_gates(shop, team):
    checks = {"smoke_check": "test -e mine -a -e theirs", "deploy": f"touch {shop.root}/deployed"}
    thread = await diverge(shop, team, **checks)
    assert (shop.worktree / "mine").exists() and not (shop.worktree / "theirs").exists()
    assert await cards(shop) == ["diverged"]
    mine = shop.sh("git rev-parse main")

    await shop.harness.restart(crash=True)
    await thread.press(*thread.last(UpstreamDiverged).actions)
    assert thread.unread() == SYNCED and not await cards(shop)
    assert shop.sh("git rev-parse main^1 main^2") == f"{mine}\n{shop.sh('git rev-parse @{u}')}"
    assert (shop.root / "deployed").exists() and (shop.path / "theirs").exists()
    assert await thread.ask("!rollback") == ["DeliveryNote.nothing_to_roll_back"]
    assert await thread.ask("!sync") == ["UpstreamNote.up_to_date"]


async def test_a_failed_gate_keeps_the_upstream_out(shop, team):
    thread = await diverge(shop, team, smoke_check="test ! -e theirs")
    assert await thread.ask("!sync") == ["Gates", "SyncFailed.fixable"]
    assert shop.files() == ["README.md", "mine"] and await cards(shop) == ["sync_failed"]


async def test_a_merged_upstream_is_never_reverted(shop, team):
    thread = await diverge(shop, team, deploy="false")
    assert await thread.ask("!sync") == ["Gates", "SyncFailed.unhealthy"]
    assert shop.files() == ["README.md", "mine", "theirs"]


async def test_claude_resolves_a_conflict_and_a_rollback_spares_the_teams_commits(shop, team):
    theirs, mine = "echo theirs | tee README.md > theirs", "echo mine > README.md"
    thread = await diverge(shop, team, theirs, mine)
    assert await thread.ask("!sync fix") == ["UpstreamNote.no_fix"]
    assert await thread.ask("!sync") == ["Gates", "SyncFailed.fixable"]

    shop.script_turn("git merge origin/main || echo both > README.md; touch a")
    await thread.press(thread.last(SyncFailed).actions[0])
    assert "`git merge origin/main`" in shop.tasks[-1].spec.prompt.context[0]
    assert await thread.ask("finish iteration") == MERGED
    assert shop.sh("git rev-list main..@{u}; cat README.md") == "both" and not await cards(shop)

    await thread.say("!rollback")
    assert shop.files() == ["README.md", "theirs"]


async def test_sync_fast_forwards_a_base_that_is_only_behind(shop, team):
    thread, tip = await shop.open(), team("touch theirs")
    assert (await thread.ask("!sync"))[-1] == "UpstreamNote.caught_up"
    assert shop.sh("git rev-parse HEAD") == tip
    assert await thread.ask("!sync now") == ["Misused"]


@pytest.mark.parametrize(
    ("theirs", "mine", "left"),
    [
        ("git rm -q README.md", "echo mine > README.md", []),
        ("echo theirs > README.md", "git rm -q README.md", ["README.md"]),
        ("git mv README.md '[t]'", "git mv README.md t", ["[t]"]),
    ],
)
async def test_a_rollback_spares_the_team_after_a_conflict_over_a_deleted_or_renamed_file(
    shop, team, theirs, mine, left
):
    clean = 'test -z "$(git status --porcelain)"'
    thread = await diverge(
        shop, team, f"{theirs}; touch theirs", f"{mine}; touch mine", smoke_check=clean
    )
    resolve = "git merge origin/main || rm -f README.md t '[t]'; touch a"
    assert await shop.merge(thread, resolve) == MERGED

    await thread.say("!rollback")

    assert shop.files() == [*left, "mine", "theirs"]


async def test_work_is_pushed_rolled_back_and_merged_again_while_the_remote_moves(shop, team):
    remote, thread = shop.root / "team", await shop.open()
    shop.sh("git config receive.denyCurrentBranch updateInstead", remote)

    async def push_after(name):
        team(f"touch {name}")
        await thread.say("!push")
        assert await thread.ask("!sync") == SYNCED
        await thread.say("!push")
        await thread.say("!push confirm")
        return shop.sh("git ls-files", remote).split()

    assert await shop.merge(thread, "touch a") == MERGED
    assert await push_after("x") == ["README.md", "a", "x"]
    await thread.say("!rollback")
    assert await push_after("y") == ["README.md", "x", "y"]
    assert await thread.ask("finish iteration") == MERGED
    assert await push_after("z") == ["README.md", "a", "x", "y", "z"]


async def test_a_sync_can_be_stopped_and_one_that_is_killed_merges_once(shop, team):
    thread = await diverge(shop, team, smoke_check="true")
    before = shop.sh("git rev-parse main")
    async with shop.blocking("run_in_worktree"):
        await thread.say("!sync")
        await thread.say("stop")
    assert shop.sh("git rev-parse main") == before and await cards(shop) == ["diverged"]
    assert "merge-" not in shop.sh("git worktree list")

    async with shop.blocking("run_in_worktree"):
        await thread.say("!sync")
        await shop.harness.restart(crash=True)

    assert shop.sh("git rev-parse main^") == before and not await cards(shop)
    assert thread.unread().count("UpstreamMerged") == 1


async def test_a_sync_that_is_only_being_observed_holds_up_neither_an_undo_nor_another(shop, team):
    thread = await diverge(shop, team, health_check="true")
    assert (await thread.ask("!sync"))[-1] == "UpstreamMerged"
    assert "UndoRefused.busy" not in await thread.ask("!undo")

    team("touch later")

    assert "UpstreamNote.busy" not in await thread.ask("!sync")
    await shop.harness.wait(3600)
    assert "later" in shop.files()


async def test_edits_that_stop_a_fast_forward_are_stashed_and_put_back(shop, team):
    tip = team("echo theirs > README.md; echo theirs > new")
    shop.sh("rm README.md; echo mine > new")
    thread = await shop.open()
    await thread.say("hello")
    assert (await thread.ask("!stash"))[-1] == "Stashed.nothing"  # they have not been shown

    await thread.say("!sync")
    await thread.press(thread.last(SyncFailed).actions[-1])
    assert shop.sh("git status --porcelain") == ""
    await thread.say("!unstash")
    assert shop.sh("cat new; test ! -e README.md") == "mine"

    await thread.say("!stash")
    await thread.press(thread.last(Stashed).actions[0])
    assert shop.sh("git rev-parse main") == tip
