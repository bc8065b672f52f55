"""What the user, other people and outages do while a push or a merge is on its way."""

import pytest

from relay.forges.base import ForgeUnavailableError, MergeMethod, PullState
from router.features.delivery.pulls import description, worker
from router.features.delivery.pulls.notices import PullClosed, PullLeftOpen
from tests.router.features.delivery.pulls.team import POLL
from tests.router.harness import HOUR

OUTAGE = ForgeUnavailableError("HTTP 502", 0)


async def test_a_merge_that_is_cut_short_never_takes_a_colleagues_newer_commit(team, monkeypatch):
    async def cut_short(*_):
        monkeypatch.undo()
        raise OUTAGE

    await team.propose()
    await team.ci("passed")
    team.push_as_colleague(team.pull.branch, "echo 1 > theirs")
    team.forge.report(team.forge.tip(team.pull.branch), "tests", "passed")
    monkeypatch.setattr(worker, "_back_to_open", cut_short)

    await team.press("pull_merge")
    await team.harness.skip(POLL)

    assert team.files() == ["README.md"]


async def test_a_colleagues_commit_is_merged_by_typing_only_if_it_is_named(team):
    thread = await team.propose()
    team.push_as_colleague(team.pull.branch, "echo 1 > theirs")
    await team.harness.skip(POLL)
    assert await thread.ask("!pr override") == ["PullNote.foreign"]

    await thread.say(f"!pr override {team.pull.commit[:7]}")

    assert "theirs" in team.files()


async def test_an_outage_of_one_route_is_retried_ever_more_slowly(team):
    async def fail(_):
        raise OUTAGE

    await team.propose()
    team.forge.comments, team.forge.calls = fail, []

    for _ in range(10):
        await team.harness.skip(POLL)

    assert team.forge.calls.count("pull") == 5  # in minutes 1, 2, 3, 5 and 9


async def test_work_that_is_undone_while_its_push_waits_is_not_pushed(team):
    team.forge.error = OUTAGE
    thread = await team.open(landing="pull_request")
    await team.shop.work(thread, "echo 1 > login")
    await thread.say("finish iteration")
    team.shop.sh("git reset -q --hard HEAD^", team.shop.worktree)

    team.forge.error = None
    await team.harness.skip(HOUR)

    assert (team.findings, team.forge.pulls) == (["pull_undone"], {})


async def test_stop_calls_off_a_push_that_waits_out_an_outage(team):
    team.forge.error = OUTAGE
    thread = await team.propose()
    await thread.say("stop")
    team.forge.error = None
    await team.harness.skip(HOUR)
    assert (team.forge.pulls, await team.waiting()) == ({}, ["pull_blocked"])

    await team.press("pull_retry")

    assert list(team.forge.pulls) == [1]


@pytest.mark.parametrize("words", [["stop"], ["abandon iteration", "hello again"]])
async def test_a_merge_that_waits_out_an_outage_can_be_called_off(team, words):
    thread = await team.propose()
    await team.ci("passed")
    team.forge.error = OUTAGE
    await team.press("pull_merge")

    for text in words:
        await thread.say(text)
    team.forge.error = None
    await team.harness.skip(HOUR)

    assert (team.files(), team.pull.phase) == (["README.md"], "green")


async def test_a_fix_goes_to_the_open_pull_request_after_landing_has_changed(team):
    thread = await team.propose()
    await thread.say("!config landing merge")
    assert team.harness.router.app.settings.project("shop").landing == "merge"
    team.shop.script_turn("echo 1 > fix")

    await team.ci("failed")

    assert team.shop.files() == ["README.md"]
    assert "fix" in team.files(team.pull.branch)


def test_one_sentence_of_the_users_message_is_taken_out_too():
    said = ["加个登录。老板催得急！", "Add login. My boss is furious. Thanks"]

    text = description.without_quotes("“老板催得急”, as in 'My boss is furious'", said)

    assert text == "“…”, as in '…'"


async def test_an_update_keeps_what_people_wrote_in_the_description(team):
    thread = await team.propose()
    pull = team.forge.pulls[1]
    pull.text = f"Closes #7\n{pull.text}\n- [x] QA".replace("\n", "\r\n")

    await team.shop.merge(thread, "echo 2 > login")
    assert pull.text.startswith("Closes #7") and pull.text.endswith("- [x] QA")
    assert team.pull.commit in pull.text

    pull.text = edited = pull.text.replace("login", "login, by SMS")
    await team.shop.merge(thread, "echo 3 > login")
    assert pull.text == edited


async def test_a_merge_on_the_forge_is_noticed_while_a_push_waits_for_the_user(team):
    thread = await team.propose()
    first = team.pull.commit
    await team.shop.merge(thread, "mkdir -p .github/workflows; echo x > .github/workflows/ci.yml")
    await team.harness.skip(HOUR)
    assert (team.pull.phase, team.forge.tip(team.pull.branch)) == ("ci_files", first)

    await team.forge.merge(1, first, MergeMethod.MERGE)
    await team.harness.skip(POLL)

    assert team.shop.files() == ["README.md", "login"]
    assert "pull_ci_files" not in await team.waiting()


async def test_closing_finds_a_pull_request_whose_opening_was_never_answered(team):
    open_pull = team.forge.open_pull

    async def lose_reply(*arguments):
        await open_pull(*arguments)
        raise OUTAGE

    team.forge.open_pull = lose_reply
    thread = await team.propose()

    await thread.say("!pr close")

    assert (await team.forge.pull(1)).state is PullState.CLOSED
    assert thread.last(PullClosed).number == 1


async def test_abandoning_says_that_the_pull_request_stays_open_and_offers_to_close_it(team):
    thread = await team.propose()
    assert await thread.ask("abandon iteration") == ["Abandoned.kept", "PullLeftOpen"]
    assert await thread.ask("!pr override") == ["StillAbandoned"]
    assert (await team.forge.pull(1)).state is PullState.OPEN

    await thread.press(thread.last(PullLeftOpen).actions[0])

    assert (await team.forge.pull(1)).state is PullState.CLOSED
