"""What the `Forge` protocol promises, on a real Gitea and on the GitHub stand-in."""

import pytest

from relay.forges import gitea
from relay.forges.base import (
    MAX_LOG,
    CheckState,
    ForgeRefusal,
    ForgeRefusedError,
    MergeMethod,
    PullState,
)

pytestmark = pytest.mark.forge
BRANCH = "feature/001-登录"


@pytest.fixture(params=["on_gitea", "on_github"])
def team(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def forge(team, connect):
    return connect(team)


@pytest.fixture
async def pull(team, forge):
    team.push(BRANCH, "login.py", "print('hello')\n")
    return await forge.open_pull(BRANCH, "main", "登录", "Adds a login.")


async def refusal(call):
    with pytest.raises(ForgeRefusedError) as caught:
        await call
    return caught.value


async def test_a_branch_has_one_open_pull_request_however_often_it_is_opened(team, forge, pull):
    assert (pull.state, pull.head, pull.base) == (PullState.OPEN, team.tip(BRANCH), "main")
    assert pull.url.startswith(team.url) and not pull.merge_commit

    again = await forge.open_pull(BRANCH, "main", "Another title", "")
    await forge.edit_pull(pull.number, "新的说明")

    assert again.number == (await forge.find_pull(BRANCH, "main")).number == pull.number
    assert team.text_of(pull.number) == (await forge.pull(pull.number)).text == "新的说明"
    assert await forge.find_pull("feature/001", "main") is None


async def test_a_closed_pull_request_is_found_cannot_merge_and_gives_way_to_a_new_one(forge, pull):
    await forge.close_pull(pull.number)
    await forge.close_pull(pull.number)

    assert (await forge.find_pull(BRANCH, "main")).state is PullState.CLOSED
    refused = await refusal(forge.merge(pull.number, pull.head, MergeMethod.MERGE))
    assert refused.reason is ForgeRefusal.INVALID
    new = await forge.open_pull(BRANCH, "main", "登录", "")
    assert (await forge.find_pull(BRANCH, "main")).number == new.number != pull.number


async def test_checks_give_the_latest_state_of_each_over_several_pages(team, forge):
    commit = team.tip("main")
    assert await forge.checks(commit) == ()
    team.report(commit, "e", "failure")
    for name, state in zip(
        "abcde", ("failure", "error", "pending", "success", "success"), strict=True
    ):
        team.report(commit, name, state, f"{name} said so")

    checks = await forge.checks(commit)

    assert [f"{check.name} {check.state}" for check in checks] == [
        *("a failed", "b failed", "c pending", "d passed", "e passed")
    ]
    assert await forge.log(checks[0]) == "a said so"


async def test_a_failed_job_gives_the_end_of_its_log_as_plain_text(team, forge):
    lines = [f"collecting {number}" for number in range(900)]
    commit = team.fail_job(BRANCH, "\n".join([*lines, "\x1b[31mFAILED\x1b[0m 登录", "exit 1"]))

    [check] = await forge.checks(commit)
    log = await forge.log(check)

    assert check.state is CheckState.FAILED and "test" in check.name
    assert log.endswith("collecting 899\nFAILED 登录\nexit 1") and len(log) <= MAX_LOG


async def test_comments_of_every_kind_are_listed_but_not_a_draft_review(team, forge, pull):
    team.comment(pull.number, "看起来不错")
    for number in range(3):
        team.review(pull.number, f"Review {number}")
    team.review(pull.number, "Last review", path="login.py", remark="Why print?")
    team.review(pull.number, "Draft", path="login.py", remark="Draft remark", is_draft=True)

    comments = await forge.comments(pull.number)

    assert {(c.text, c.path, c.line, c.requests_changes) for c in comments} == {
        ("看起来不错", "", None, False),
        *((f"Review {number}", "", None, True) for number in range(3)),
        ("Last review", "", None, True),
        ("Why print?", "login.py", 1, False),
    }
    assert comments[0].text == "看起来不错" and {c.author for c in comments} == {"lin"}
    assert len({comment.id for comment in comments}) == 6


@pytest.mark.parametrize("method", MergeMethod)
async def test_a_merge_names_the_new_tip_and_can_be_repeated(team, forge, pull, method):
    merged = await forge.merge(pull.number, pull.head, method)

    assert (merged.state, merged.head) == (PullState.MERGED, pull.head)
    assert merged.merge_commit == team.tip("main")
    assert await forge.merge(pull.number, pull.head, method) == merged
    await forge.close_pull(pull.number)
    assert await forge.find_pull(BRANCH, "main") == merged


async def test_a_commit_that_was_not_shown_is_not_merged(team, forge, pull):
    before = team.tip("main")
    team.push(BRANCH, "unseen.py", "")

    refused = await refusal(forge.merge(pull.number, pull.head, MergeMethod.MERGE))

    assert (refused.reason, team.tip("main")) == (ForgeRefusal.HEAD_MOVED, before)


async def test_a_conflict_is_reported_as_one(team, forge, monkeypatch):
    monkeypatch.setattr(gitea, "MERGE_PAUSE", 0.01)
    team.push(BRANCH, "README.md", "ours\n")
    team.push("main", "README.md", "theirs\n")
    pull = await forge.open_pull(BRANCH, "main", "登录", "")

    refused = await refusal(forge.merge(pull.number, pull.head, MergeMethod.MERGE))

    assert refused.reason is ForgeRefusal.CONFLICT
    assert (await forge.pull(pull.number)).has_conflicts


async def test_the_repositorys_rules_limit_the_methods_and_explain_a_refusal(team, forge, pull):
    assert await forge.merge_methods("main") == tuple(MergeMethod)
    team.allow_only_squash()
    team.require_approval()

    refused = await refusal(forge.merge(pull.number, pull.head, MergeMethod.SQUASH))

    assert await forge.merge_methods("main") == (MergeMethod.SQUASH,)
    assert refused.reason is ForgeRefusal.PROTECTED and "approv" in str(refused)


async def test_a_missing_repository_a_wrong_token_and_none_are_told_apart(
    team, connect, monkeypatch
):
    forge = connect(team, f"{team.url}/dev/missing")
    assert (await refusal(forge.pull(1))).reason is ForgeRefusal.NOT_FOUND

    monkeypatch.setenv("FORGE_TOKEN", "0123456789" * 4)
    refused = await refusal(forge.pull(1))
    assert refused.reason is ForgeRefusal.BAD_TOKEN and "0123456789" not in str(refused)

    monkeypatch.delenv("FORGE_TOKEN")
    assert (await refusal(forge.pull(1))).reason is ForgeRefusal.NO_TOKEN
