"""`errors.jsonl` keeps no secret, and no message that the user has deleted."""

import json

from relay import runs
from tests.relay.test_secrets import noise

TOKEN = f"ghp_{noise(36)}"


async def correct(bench, request, rule):
    call = runs.ToolCalled("id", "propose_rule", json.dumps({"text": rule}))
    bench.harness.host.next_run(call, runs.Answered("done"))
    return await bench.thread.say(request)


def triggers(bench):
    lines = (bench.root / "errors.jsonl").read_text().splitlines()
    return [json.loads(line)["trigger"] for line in lines]


async def test_a_request_is_masked_before_it_is_cut_short(bench):
    await correct(bench, f"{'x' * 480} {TOKEN}", "never use npm")
    assert triggers(bench) == [f"{'x' * 480} [secret]"]


async def test_a_deleted_request_goes_and_the_others_stay(bench):
    message = await correct(bench, "zanzibar: stop that", "never use npm")
    await bench.harness.skip(5)
    await correct(bench, "mombasa: stop that", "always run the tests")
    await bench.thread.amend(message, None)
    assert triggers(bench) == ["[deleted]", "mombasa: stop that"]


async def test_a_line_from_before_masking_is_masked_and_a_broken_one_stays(bench):
    row = json.dumps({"ts": "2026-01-01T00:00:00Z", "trigger": f"use {TOKEN}", "context": "shop"})
    bench.write("errors.jsonl", f"{row}\nnot json\n")
    await bench.harness.restart()
    masked = row.replace(TOKEN, "[secret]")
    assert (bench.root / "errors.jsonl").read_text() == f"{masked}\nnot json\n"
