"""What each provider's refusal means."""

import json
import tomllib
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from relay.agents import error_table as table
from relay.agents.api_errors import classify, probe_fault, shell_command, with_login
from relay.runs import Answered, Failed, OutageKind, ProviderDown, Rejected

PUBLISHED = tomllib.loads(Path(__file__).with_name("provider_errors.toml").read_text("utf-8"))


def forms(words, is_numbered):
    if not is_numbered:
        return [words]
    code, text = words.split(" ", 1)
    return [text, f"[{code}][{text}][2026]", json.dumps({"code": int(code), "msg": text})]


def meaning(outcome):
    outcome = replace(outcome, message="")
    if isinstance(outcome, ProviderDown):
        outcome = replace(outcome, resets_at=None)
    return next(name for name, value in vars(table).items() if value == outcome)


@pytest.mark.parametrize("provider", PUBLISHED)
def test_every_published_error_is_understood(provider):
    expected, found = {}, {}
    for name, status, words, *codes in PUBLISHED[provider]["errors"]:
        for text in forms(words, PUBLISHED[provider].get("numbered")):
            expected[status, text] = name
            found[status, text] = meaning(classify(status or None, text, codes=codes))
    assert found == expected


@pytest.mark.parametrize(
    ("words", "codes", "expected"),
    [
        ("[1309][resets at 2027-01-01 18:00:00][1]", ["prompt_too_long"], "TOO_LONG"),
        ("[1309][resets at 2027-01-01 18:00:00][1]", [], "PLAN"),
        ("Insufficient balance. Resets at 2027-01-01 18:00:00", [], "QUOTA"),
        ("Your plan has expired on 2026-01-01 18:00:00", [], "PLAN"),
        ("Insufficient balance", [], "BALANCE"),
        ("Something new", [], "THROTTLED"),
    ],
)
def test_codes_come_first_then_a_reset_time_the_wording_and_the_status(words, codes, expected):
    assert meaning(classify(429, words, codes=codes)) == expected


@pytest.mark.parametrize("status", [400, 405, 409, 418, 422])
def test_an_unknown_bad_request_is_left_for_the_router_to_look_into(status):
    words = "tools.3.name: mcp__billing__quota is malformed"
    assert classify(status, words) == Rejected("unknown", words)


def test_a_login_is_advised_only_where_no_key_is_in_use():
    expired = classify(401, "OAuth token has expired")
    command = shell_command(["/my tools/claude", "auth", "login"], {"DIR": "/a b"}, "DIR")
    assert with_login(expired, command).command == "DIR='/a b' '/my tools/claude' auth login"
    assert with_login(expired, "") == replace(expired, fix="key")


@pytest.mark.parametrize(
    "words",
    [
        "已达到 5 小时的使用上限。您的限额将在 2026-12-26 03:00:00 重置。",
        "Usage limit reached for 5 hour. Your limit will reset at 2026-12-26 03:00:00",
        "Too many requests: your quota resets at 2026-12-25T19:00:00.000Z",
        "Usage limit reached until 2026-12-25 20:00 +01:00",
        "You will regain access on 2026-12-25 at 19:00 UTC.",
        "已达到 5 小时使用上限，2026-12-26 03:00:00 后可继续使用。",
        "Claude AI usage limit reached|1798225200",
    ],
)
def test_a_stated_reset_is_read_in_beijing_time_unless_it_names_a_zone(words):
    when = datetime(2026, 12, 25, 19, tzinfo=UTC).timestamp()
    assert classify(429, words) == ProviderDown(OutageKind.QUOTA, words, resets_at=when)


def test_an_impossible_reset_time_is_left_out():
    assert classify(429, "Usage limit until 2026-13-45 03:00:00").resets_at is None


def test_a_subscriptions_reset_time_explains_only_a_429():
    assert classify(429, "Error", 5.0) == ProviderDown(OutageKind.QUOTA, "Error", resets_at=5.0)
    assert classify(500, "Error", 5.0) == replace(table.DOWN, message="Error")


@pytest.mark.parametrize(
    ("outcome", "fault"),
    [
        (Answered(""), None),
        (
            classify(400, "bad"),
            ProviderDown(OutageKind.UNKNOWN, "bad", "probe", is_explained=False),
        ),
        (Failed("overran"), replace(table.DOWN, message="no answer in 60 s", found_by="probe")),
    ],
)
def test_what_goes_wrong_with_a_probe_is_the_providers_fault(outcome, fault):
    assert probe_fault(outcome, 60) == fault
