"""The first three gates, and the breaker."""

from router.features.delivery.notices import DeliveryStatus, Halted
from tests.router.features.delivery.shop import COMMIT, MERGED, gate_states, halt_reasons
from tests.router.harness import DAY, HOUR, MINUTE

STOPPED = ["Halted.gate"]


async def test_a_base_not_checked_out_advances_and_is_deployed_unless_it_is_being_rebased(shop):
    thread = await shop.open(deploy=f"ls > {shop.root}/deployed")
    await shop.work(thread, "touch a")
    shop.sh("! git rebase -q --root --exec false 2> /dev/null")
    assert await thread.ask("finish iteration") == STOPPED and halt_reasons(thread) == [
        "not_applied"
    ]
    shop.sh("git rebase --abort; git switch -qc other; echo mine > a")
    assert await thread.ask("finish iteration") == MERGED
    assert gate_states(thread) == ["done", "passed", "unverified", "unverified", "unverified"]
    assert shop.sh("cat ../../deployed").split() == shop.files() == ["README.md", "a"]
    assert shop.sh("git branch --show-current; cat a") == "other\nmine"


async def test_the_gates_start_again_on_a_base_that_moved_three_times_at_most(shop):
    move = f"cd {shop.path}; [ -e m4 ] || (touch m$(ls | wc -l | tr -d ' '); {COMMIT})"
    thread = await shop.open(smoke_check=move)
    assert await shop.merge(thread, "touch a") == STOPPED and halt_reasons(thread) == ["moved"]
    assert shop.files() == ["README.md", "m1", "m2", "m3"]
    assert await thread.ask("finish iteration") == MERGED
    assert shop.files() == ["README.md", "a", "m1", "m2", "m3", "m4"]


async def test_the_users_changed_untracked_and_ignored_files_are_never_overwritten(shop):
    thread = await shop.open()
    shop.sh("git config merge.autoStash true")
    await shop.work(thread, "echo theirs | tee README.md new > ignored")
    shop.sh("echo ignored >> .git/info/exclude")
    for name in ("README.md", "new", "ignored"):
        shop.sh(f"echo mine > {name}")
        assert await thread.ask("finish iteration") == STOPPED
        assert halt_reasons(thread) == ["in_the_way"] and shop.sh(f"cat {name}") == "mine"
        shop.sh(f"rm {name}; git checkout -q .")
    shop.sh("echo mine > staged; git add staged")
    assert await thread.ask("finish iteration") == MERGED
    assert shop.sh("git status --porcelain") == "A  staged" and "staged" not in shop.files()


async def test_a_check_can_be_stopped_and_one_that_hangs_times_out(shop):
    thread = await shop.open(smoke_check="sleep 600", check_timeout="50ms")
    await shop.work(thread, "touch a")
    async with shop.blocking("run_in_worktree"):
        await thread.say("finish iteration")
        assert await thread.ask("finish iteration") == ["DeliveryNote.already_finishing"]
        assert await thread.ask("stop") == ["Stopped"]
    assert gate_states(thread)[0] == "stopped" and "merge-" not in shop.sh("git worktree list")
    assert await thread.ask("finish iteration") == STOPPED and halt_reasons(thread) == ["timeout"]
    assert shop.files() == ["README.md"]


async def test_only_python_that_grows_outside_tests_meets_the_limits(shop):
    shop.sh(f"seq 700 | tee old.py > shrunk.py; echo '{{% x' > template.py; {COMMIT}")
    thread = await shop.open(enforce_limits=True)
    script = (
        "mkdir tests; seq 900 > tests/a.py; seq 650 > shrunk.py; echo '{% y' > template.py; "
        "seq 701 > old.py; seq 600 > near.py; seq 500 > fine.py; "
        "(echo 'class A:'; seq 400 | sed 's/^/ /') > 类.py"
    )
    assert await shop.merge(thread, script) == STOPPED
    assert thread.last(Halted).findings[0].detail == "old.py: 701/600\n类.py class A: 401/400"
    await shop.harness.restart(projects={})
    assert await thread.ask("finish iteration") == MERGED
    warned = [warning.why for warning in thread.last(DeliveryStatus).gates.checks[1].warnings]
    assert warned == ["near_limit", "over_limit", "over_limit"]


async def test_two_failures_cool_retries_down_across_a_restart_and_a_merge_ends_the_streak(shop):
    thread, harness = await shop.open(smoke_check="test ! -e bad"), shop.harness
    assert await shop.merge(thread, "touch a bad") == STOPPED
    assert await thread.ask("finish iteration") == [*STOPPED, "Cooling.cooling"]
    await harness.restart(crash=True)
    shop.script_turn("rm bad")
    assert (await thread.ask("!mend"))[-2:] == ["Cooling.deferred", "DeliveryStatus.gates"]
    await harness.skip(30 * MINUTE - 1)
    assert not thread.unread()
    await harness.skip(1)
    assert thread.unread() == ["DeliveryStatus.merged"]
    assert await shop.merge(thread, "touch bad") == STOPPED


async def test_a_failure_long_after_three_others_is_a_first_one(shop):
    thread = await shop.open(smoke_check="test ! -e bad")
    await shop.merge(thread, "touch a bad")
    await thread.say("finish iteration")
    assert await thread.ask("finish iteration") == [*STOPPED, "Cooling.paused"]
    await shop.harness.skip(30 * DAY)
    assert await shop.merge(shop.harness.thread("later"), "touch b bad") == STOPPED


async def test_three_failures_pause_other_projects_too_but_not_what_is_typed(shop):
    shop.sh("git clone -q . ../blog")
    checks = {name: {"smoke_check": "test ! -e bad"} for name in ("shop", "blog")}
    thread, harness = await shop.open(settings={"projects": checks}), shop.harness
    await shop.merge(thread, "touch a bad")
    await thread.say("finish iteration")
    assert await thread.ask("finish iteration") == [*STOPPED, "Cooling.paused"]
    assert thread.posts[-1].pinged

    await harness.channel.say("bind project blog")
    blog = harness.thread("post")
    await shop.merge(blog, "touch b bad")
    shop.script_turn("rm bad")
    assert (await blog.ask("!mend"))[-2] == "Cooling.deferred"
    await harness.skip(HOUR - 1)
    assert await blog.ask("finish iteration") == MERGED
    await harness.skip(1)
    assert not blog.unread()
