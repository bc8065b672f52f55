"""Reviews, merges, undos, pushes, jobs and spec gates in an iteration's story."""

import re

from router.api import Action
from router.features.jobs.feature import feature as jobs
from router.features.push.notices import PushListed
from tests.bot.web.site import SECRET, serving, visible_text
from tests.bot.web.test_story import PAGE, in_order, story, units
from tests.codex import verdict
from tests.router.features.delivery.pulls.team import TeamProject
from tests.router.features.jobs.site import Site as JobSite
from tests.router.features.spec.test_workflow import at_first_gate, write
from tests.router.harness import HOUR


async def test_a_rejected_and_a_passed_review_differ_and_show_no_json(shop):
    thread = await shop.open("codex")
    shop.verdicts.append(verdict(f"It logs {SECRET}"))
    await shop.work(thread, "touch a")
    shop.script_turn("touch b")
    await thread.say("finish iteration")
    async with serving(shop.harness) as site:
        page = await site.text(PAGE)
    text = visible_text(page, "story")
    assert in_order(text, "rejected", "login.py It logs [secret]", "went to Claude", "passed")
    assert re.findall(r'"verdict (\w+)"[^>]*>\s*<strong>', page) == ["bad", "good"]
    assert not re.search(r"[{}]|T[123]", text) and text.count("It logs") == 1


async def test_each_gate_has_its_result_and_a_failure_its_output(shop):
    thread = await shop.open(smoke_check="test -e fixed || ! echo no such table")
    await shop.merge(thread, "touch a")
    await shop.merge(thread, "touch fixed")
    await thread.say("!rollback")
    async with serving(shop.harness) as site:
        _, failed, _, passed = await units(site)
        assert in_order(failed, "Rollback point passed", "Smoke check failed", "no such table")
        assert "Smoke check passed" in passed
        assert in_order(await story(site), "Merged", "Rolled back, as you asked")

        [[failure]] = await shop.harness.rows("SELECT id FROM events WHERE kind = 'gate_failed'")
        assert (await story(site, f"?from={failure}")).count("Smoke check failed") == 1

        async with shop.harness.store.transaction() as tx:  # as the released version did
            await tx.marks.advance("observe:rolled", tx.now + 1)
            await tx.execute("DELETE FROM events WHERE kind = 'change'")
        assert in_order(await story(site), "no such table", "Smoke check passed", "Merged")


async def test_a_failed_health_check_shows_its_output_and_the_rollback(shop):
    thread = await shop.open(health_check="! cat bad 2> /dev/null")
    await shop.merge(thread, "echo boom > bad")
    await shop.harness.wait(HOUR)
    async with serving(shop.harness) as site:
        assert in_order(await story(site), "merge failed", "boom", "Rolled back after failed")


async def test_a_pull_request_is_linked_with_its_checks(shop):
    await (team := TeamProject(shop)).propose()
    await team.ci("passed")
    async with serving(shop.harness) as site:
        page = await site.text(PAGE)
    assert f'<a href="{team.pull.url}" rel="noreferrer">Pull request #1</a>' in page
    assert "tests passed" in visible_text(page)


async def test_an_undone_turn_is_marked_until_it_is_redone(shop):
    await shop.work(thread := await shop.open(), "touch a")
    async with serving(shop.harness) as site:
        await thread.say("!undo")
        assert (await units(site))[0].startswith("Your request Undone")
        await thread.say("!redo")
        assert in_order((await units(site))[0], "Your request done", "Undone", "Redone")


async def test_a_push_follows_its_merge(shop):
    shop.sh("git clone -q --bare . ../../origin.git; git remote add origin $PWD/../../origin.git")
    shop.sh("git push -qu origin main")
    await shop.merge(thread := await shop.open(), "touch a")
    await thread.press(Action.for_command("push"))
    await thread.press(thread.last(PushListed).actions[0])
    async with serving(shop.harness) as site:
        assert in_order(await story(site), "Merged", "Pushed to main. Commits: 2")


async def test_a_job_shows_its_command_and_how_it_ended(harness):
    harness.features = [jobs()]
    await (project := JobSite(harness)).configure()
    await project.call("start_job", command="npm run dev")
    await project.thread.say("!jobs stop 1")
    async with serving(harness) as site:
        assert in_order(await story(site), "Job 1 started", "npm run dev", "Job 1 was stopped")


async def test_spec_gates_show_what_the_user_decided(shop):
    thread = await at_first_gate(shop)
    shop.script_turn(write("spec.md", "second"))
    await thread.say("!spec change shorter")
    shop.script_turn(write("plan.md"))
    await thread.say("!spec approve")
    async with serving(shop.harness) as site:
        text = await story(site)
    assert in_order(text, "an album", "review the spec", "asked for changes", "approved the spec")
    assert "review the plan" in text
