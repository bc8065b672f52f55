"""Tells what an API error means. The status alone cannot: a quota comes as 403 and as 429."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from relay.runs import CannotRun, Failed, Outcome, ProviderDown, Rejected, Trouble

_BUSY = re.compile(r"concurren|overloaded|too many requests|per minute|并发|频率|访问量过大", re.I)
_ACCOUNT = re.compile(
    r"insufficient (account )?balance|credit balance|余额不足|欠费|not logged in|invalid api key",
    re.I,
)
_QUOTA = re.compile(
    r"usage limit|quota|limit exhausted|(hit|reached) your [\w\s()-]*limit"
    r"|your account's rate limit|使用上限|限额|额度|配额",
    re.I,
)
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?")
_BAD_REQUEST = (400, 413, 422)
_EPOCH = re.compile(r"\|(\d{10})\b")
_BEIJING = timezone(timedelta(hours=8))  # the providers that name no zone mean this one


def classify(
    status: int | None, words: str, resets_at: float | None = None
) -> ProviderDown | Rejected | Failed:
    """`resets_at` is a subscription's reset time, where Claude Code reported one."""
    if _ACCOUNT.search(words) or status == 401:
        return ProviderDown(Trouble.ACCOUNT, words)
    # It is also reported while paid extra usage carries the work on, so it explains only a 429.
    resets_at = resets_at if status == 429 else None
    # A damaged session gets a 400 about "tool use concurrency", which no waiting cures.
    may_pass = status not in _BAD_REQUEST and not resets_at and not _stated_reset(words)
    if may_pass and _BUSY.search(words):
        return ProviderDown(Trouble.BUSY, words)
    if resets_at or _QUOTA.search(words):
        return ProviderDown(Trouble.QUOTA, words, resets_at=resets_at or _stated_reset(words))
    if status in (402, 403, 404):
        return ProviderDown(Trouble.ACCOUNT, words)
    if status in (429, 529):
        return ProviderDown(Trouble.BUSY, words)
    if status in _BAD_REQUEST:
        return Rejected("unknown", words)
    if status is None or status == 408 or status >= 500:
        return ProviderDown(Trouble.DOWN, words)
    return Failed("error", words)


def probe_fault(outcome: Outcome, limit: float) -> CannotRun | ProviderDown | None:
    """What it means that a probe ended so before the model had spoken."""
    match outcome:
        case CannotRun():
            return outcome
        case ProviderDown():
            return replace(outcome, found_by="probe")
        case Rejected(words=words):  # even "ping" is a bad request
            return ProviderDown(Trouble.UNKNOWN, words, "probe", is_explained=False)
        case Failed(detail=words):
            return ProviderDown(Trouble.DOWN, words or f"no answer in {limit:g} s", "probe")
    return None


def _stated_reset(words: str) -> float | None:
    if epoch := _EPOCH.search(words):
        return float(epoch[1])
    if not (stamp := _STAMP.search(words)):
        return None
    try:
        when = datetime.fromisoformat(stamp[1] + (stamp[2] or "").replace("UTC", "Z"))
    except ValueError:
        return None
    return when.replace(tzinfo=when.tzinfo or _BEIJING).timestamp()
