"""From finishing to an open pull request."""

import pytest

from relay.forges.base import ForgeRefusal, ForgeRefusedError, ForgeUnavailableError
from router.features.delivery.pulls import description
from router.features.delivery.pulls.notices import PullsOffered
from tests.router.features.delivery.pulls.team import POLL
from tests.router.harness import DAY


async def test_finishing_opens_one_pull_request_and_leaves_the_base_alone(team):
    thread = await team.propose(reviewer="claude", smoke_check="test -f login")
    await thread.say("finish iteration")

    [pull] = team.forge.pulls.values()
    assert (pull.title, pull.base) == ("login", "main")
    assert "Claude, a model, passed it" in pull.text and "- Smoke: passed" in pull.text
    assert "do it" not in pull.text
    assert "login" in team.files(pull.branch)
    assert team.files() == team.shop.files() == ["README.md"]
    assert (team.pull.phase, team.pings, await team.waiting()) == ("checking", [], [])


async def test_work_that_fails_a_gate_is_not_pushed(team):
    await team.propose(smoke_check="false")

    assert team.shop.sh("git ls-remote --heads origin").count("refs/") == 1


async def test_a_pull_request_whose_reply_was_lost_is_found_again_after_a_crash(team):
    open_pull = team.forge.open_pull

    async def lose_reply(*arguments):
        await open_pull(*arguments)
        raise ForgeUnavailableError("timed out", 0)

    team.forge.open_pull = lose_reply
    await team.propose()
    await team.forge.merge(1, team.pull.commit, team.forge.methods[0])
    await team.harness.restart(crash=True, down_for=POLL)

    assert (list(team.forge.pulls), team.status.why) == ([1], "merged")


async def test_an_open_pull_request_blocks_no_other_and_is_not_archived(team):
    await team.propose()
    await team.shop.merge(team.harness.thread("cart"), "echo 1 > cart")
    await team.harness.skip(30 * DAY)

    assert list(team.forge.pulls) == [1, 2]
    assert team.harness.surface.archived == set()


async def test_ci_files_are_pushed_only_after_a_tap(team):
    await team.propose("mkdir -p .github/workflows; echo x > .github/workflows/ci.yml")
    assert (team.forge.pulls, await team.waiting()) == ({}, ["pull_ci_files"])

    await team.press("pull_push")

    assert list(team.forge.pulls) == [1]


async def test_a_known_secret_is_never_pushed(team):
    thread = await team.propose("echo fake-forge-token > login")

    assert await thread.ask("!pr push") == ["PullNote.nothing_to_push"]
    assert (team.findings, team.forge.pulls) == (["pull_secret"], {})


async def test_on_an_unknown_forge_the_branch_is_pushed_and_the_user_told(team):
    await team.propose(is_known=False)

    assert team.pings == ["pushed"]
    assert "login" in team.files(team.pull.branch)


async def test_a_refused_token_is_explained_and_not_retried(team):
    team.forge.error = ForgeRefusedError(ForgeRefusal.BAD_TOKEN)
    await team.propose()
    team.forge.calls.clear()
    await team.harness.skip(DAY)
    assert (team.findings, team.forge.calls, team.pings) == (["forge_bad_token"], [], ["blocked"])

    team.forge.error = None
    await team.press("pull_retry")

    assert team.pull.phase == "checking"


async def test_a_rate_limit_is_waited_out(team):
    await team.propose()
    team.forge.error = ForgeUnavailableError("rate limit", 10 * POLL)
    await team.harness.skip(POLL)
    team.forge.error, team.forge.calls = None, []
    await team.harness.skip(9 * POLL)
    assert (team.findings, team.forge.calls) == (["forge_unavailable"], [])

    await team.ci("passed")

    assert (team.findings, team.pings) == ([], ["green"])


async def test_binding_offers_pull_requests_and_a_tap_turns_them_on(team):
    await team.open()
    channel = team.harness.channel

    await channel.press(channel.last(PullsOffered).actions[0])

    assert team.harness.router.app.settings.project("shop").landing == "pull_request"
    assert "PullsOffered" not in await channel.ask("bind project shop")


def test_the_users_words_are_taken_out_of_what_a_model_wrote():
    said = ["ok", "老板催得急，加个登录\nand hurry up please"]

    text = description.without_quotes("ok: 老板催得急，加个登录, and hurry up please.", said)

    assert text == "ok: …, …."


@pytest.mark.parametrize("active", ["@team", "fixes #12", "![a](http://x)", "<img"])
def test_a_models_words_stay_text(active):
    assert not description.as_text(active).startswith(active)
