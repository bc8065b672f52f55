"""What each provider's refusal means."""

from datetime import UTC, datetime

import pytest

from relay.errors import classify, probe_fault
from relay.runs import Answered, Failed, ProviderDown, Rejected, Trouble

WORDINGS = {
    Trouble.QUOTA: [
        (403, "You've reached your weekly (7-day) usage limit."),
        (403, "You've reached your 5-hour usage limit"),
        (429, "You've reached your 5-hour usage limit"),
        (403, "You've reached your usage limit for this billing cycle."),
        (429, "Usage limit reached for 5 hour."),
        (429, "已达到 5 小时的使用上限。"),
        (429, "Weekly/Monthly Limit Exhausted"),
        (429, "This request would exceed your account's rate limit. Please try again later."),
        (429, "You've hit your limit · resets 3pm"),
        (None, "Claude AI usage limit reached"),
        (400, "You have reached your specified API usage limits."),
    ],
    Trouble.BUSY: [
        (403, "You've reached your concurrent request limit."),
        (429, "The engine is currently overloaded, please try again later"),
        (429, "We're receiving too many requests at the moment."),
        (429, "Rate Limit Reached"),
        (429, "You have reached your rate limit of 50 requests per minute"),
        (503, "Server Overloaded"),
        (529, ""),
    ],
    Trouble.ACCOUNT: [
        (401, "invalid x-api-key"),
        (403, "forbidden"),
        (403, "Kimi For Coding is currently only available for Coding Agents"),
        (403, "Access terminated"),
        (402, "We're unable to verify your membership benefits at this time."),
        (402, "Insufficient Balance"),
        (429, "余额不足或无可用资源包，请充值。"),
        (400, "Your credit balance is too low to access the Anthropic API."),
        (404, "model: kimi-for-codin"),
        (None, "Not logged in · Please run /login"),
    ],
    Trouble.DOWN: [(500, "Internal server error"), (408, ""), (None, "Connection refused")],
}


@pytest.mark.parametrize(
    ("trouble", "status", "words"),
    [(trouble, *case) for trouble, cases in WORDINGS.items() for case in cases],
)
def test_wording_and_status_together_tell_the_trouble(trouble, status, words):
    assert classify(status, words) == ProviderDown(trouble, words)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (400, "Could not process image"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum"),
        (400, "Your request exceeded model token limit: 262144"),
        (400, "API Error: 400 due to tool use concurrency issues."),
        (413, "Request too large"),
    ],
)
def test_a_bad_request_is_the_sessions_fault_and_is_not_waited_out(status, words):
    assert classify(status, words) == Rejected("unknown", words)


@pytest.mark.parametrize(
    "words",
    [
        "已达到 5 小时的使用上限。您的限额将在 2026-12-26 03:00:00 重置。",
        "Usage limit reached for 5 hour. Your limit will reset at 2026-12-26 03:00:00",
        "Too many requests: your quota resets at 2026-12-25T19:00:00.000Z",
        "Usage limit reached until 2026-12-25 20:00 +01:00",
        "Claude AI usage limit reached|1798225200",
    ],
)
def test_a_stated_reset_is_read_in_beijing_time_unless_it_names_a_zone(words):
    when = datetime(2026, 12, 25, 19, tzinfo=UTC).timestamp()
    assert classify(429, words) == ProviderDown(Trouble.QUOTA, words, resets_at=when)


def test_an_impossible_reset_time_is_left_out():
    assert classify(429, "Usage limit until 2026-13-45 03:00:00").resets_at is None


def test_a_subscriptions_reset_time_explains_only_a_429():
    assert classify(429, "Error", 5.0) == ProviderDown(Trouble.QUOTA, "Error", resets_at=5.0)
    assert classify(500, "Error", 5.0) == ProviderDown(Trouble.DOWN, "Error")


def test_an_unknown_status_fails_the_run():
    assert classify(418, "teapot") == Failed("error", "teapot")


@pytest.mark.parametrize(
    ("outcome", "fault"),
    [
        (Answered(""), None),
        (classify(400, "bad"), ProviderDown(Trouble.UNKNOWN, "bad", "probe", is_explained=False)),
        (Failed("overran"), ProviderDown(Trouble.DOWN, "no answer in 60 s", "probe")),
    ],
)
def test_what_goes_wrong_with_a_probe_is_the_providers_fault(outcome, fault):
    assert probe_fault(outcome, 60) == fault
