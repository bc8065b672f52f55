"""`errors.jsonl` keeps no secret, and no message that the user has deleted."""

import json

from relay import runs
from tests.relay.test_secrets import noise

TOKEN = f"ghp_{noise(36)}"


async def correct(rules, request, rule):
    call = runs.ToolCalled("id", "propose_rule", json.dumps({"text": rule}))
    rules.harness.host.next_run(call, runs.Answered("done"))
    return await rules.thread.say(request)


def triggers(rules):
    lines = (rules.root / "errors.jsonl").read_text().splitlines()
    return [json.loads(line)["trigger"] for line in lines]


async def test_a_request_is_masked_before_it_is_cut_short(rules):
    await correct(rules, f"{'x' * 480} {TOKEN}", "never use npm")
    assert triggers(rules) == [f"{'x' * 480} [secret]"]


async def test_a_deleted_request_goes_and_the_others_stay(rules):
    message = await correct(rules, "zanzibar: stop that", "never use npm")
    await rules.harness.skip(5)
    await correct(rules, "mombasa: stop that", "always run the tests")
    await rules.thread.amend(message, None)
    assert triggers(rules) == ["[deleted]", "mombasa: stop that"]


async def test_a_line_from_before_masking_is_masked_and_a_broken_one_stays(rules):
    row = json.dumps({"ts": "2026-01-01T00:00:00Z", "trigger": f"use {TOKEN}"})
    rules.write("errors.jsonl", f"{row}\nnot json\n")
    await rules.harness.restart()
    masked = row.replace(TOKEN, "[secret]")
    assert (rules.root / "errors.jsonl").read_text() == f"{masked}\nnot json\n"
