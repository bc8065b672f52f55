"""What only GitHub has: workflow runs, rulesets and bots. And that the stand-in's check bites."""

import pytest
from jsonschema import ValidationError

from relay.forges.base import MergeMethod

pytestmark = pytest.mark.forge
COMMIT = "c" * 40
MERGE = "/repos/{owner}/{repo}/pulls/{pull_number}/merge"


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(None, {"lint": "success"})], ["CI pending", "lint passed"]),
        ([(None, {"lint": None})], ["lint pending"]),
        ([("startup_failure", {})], ["CI failed"]),
        ([("action_required", {})], ["CI cancelled"]),
        ([("failure", {"a": "timed_out", "b": "skipped"})], ["a failed", "b passed"]),
        ([("cancelled", {"a": "cancelled"}), ("success", {"a": "success"})], ["a passed"]),
        (
            [("failure", {"a": "failure"}), ("success", {"a": "success"}, 2)],
            ["a failed", "a passed"],
        ),
    ],
)
async def test_checks_are_green_only_when_every_workflow_is(on_github, connect, runs, expected):
    for run in runs:
        on_github.run_workflow(COMMIT, *run)

    checks = await connect(on_github).checks(COMMIT)

    assert [f"{check.name} {check.state}" for check in checks] == expected


async def test_a_log_ends_at_its_last_error_and_not_with_the_clean_up(on_github, connect):
    commit = on_github.fail_job("fix", "1 failed\n##[error]Exit code 1.\nPost job cleanup.")
    forge = connect(on_github)

    assert await forge.log(*await forge.checks(commit)) == "1 failed\n##[error]Exit code 1."


async def test_a_ruleset_limits_the_methods_for_its_branch(on_github, connect):
    on_github.server.lists["rules/branches/release/1"].append({"type": "required_linear_history"})
    forge = connect(on_github)

    assert await forge.merge_methods("release/1") == (MergeMethod.SQUASH, MergeMethod.REBASE)
    assert await forge.merge_methods("main") == tuple(MergeMethod)


async def test_a_bots_comment_is_left_out(on_github, connect):
    on_github.comment(1, "Coverage fell", kind="Bot")
    on_github.comment(1, "Nice")

    assert [comment.text for comment in await connect(on_github).comments(1)] == ["Nice"]


def test_the_description_refuses_what_github_does_not_have(description):
    description.check_request("put", MERGE, {}, {"sha": COMMIT})
    for method, query, body in [
        ("post", {}, None),
        ("put", {"limit": "1"}, None),
        ("put", {}, {"Do": "merge"}),
        ("put", {}, {"merge_method": "fast-forward"}),
    ]:
        with pytest.raises((KeyError, AssertionError, ValidationError)):
            description.check_request(method, MERGE, query, body)
    for status, reply in [(201, {}), (200, {"commit": COMMIT}), (200, {"merged": "yes"})]:
        with pytest.raises((KeyError, ValidationError)):
            description.reply("put", MERGE, status, reply)
