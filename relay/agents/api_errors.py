"""Classifies API errors. The status is not enough: a quota error can be a 403 or a 429."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from relay.agents import error_table as table
from relay.runs import CannotRun, Failed, OutageKind, Outcome, ProviderDown, Rejected

MAX_SEARCHED = 4000  # characters of an error message

# GLM writes "[1309][message][id]", and some bodies arrive as whole JSON.
_CODE = re.compile(r"""\[(\d{4})\]\[|["'](?:code|type)["']\s*:\s*["']?(\w+)""")
_RESET = re.compile(r"reset|until|try again|regain access|refreshe|重置|恢复|后可继续", re.I)
_STAMP = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?"
)
_EPOCH = re.compile(r"\|(\d{10})\b")
_BEIJING = timezone(timedelta(hours=8))  # the providers that name no zone mean this one


def classify(
    status: int | None, words: str, resets_at: float | None = None, codes: Sequence[str] = ()
) -> ProviderDown | Rejected:
    """Classify an API error. `resets_at` and `codes` come from the agent's program."""
    text = words[:MAX_SEARCHED]
    # A reset time is also reported while paid extra usage is in use, so trust it only on a 429.
    resets_at = (resets_at if status == 429 else None) or _stated_reset(text)
    codes = (*codes, *(number or name for number, name in _CODE.findall(text)))
    meaning = next(_meanings(status, text, codes, has_reset=resets_at is not None))
    if meaning is table.QUOTA:
        return replace(table.QUOTA, message=words, resets_at=resets_at)
    return replace(meaning, message=words)


def with_login(outcome: Outcome, command: str) -> Outcome:
    """Add the login command to a key or login error. With no `command`, blame the key."""
    if isinstance(outcome, ProviderDown) and outcome.fix in ("login", "key"):
        return replace(outcome, command=command) if command else replace(outcome, fix="key")
    return outcome


def shell_command(argv: Sequence[str], env: Mapping[str, str], home_variable: str) -> str:
    """Return `argv` as a shell command that uses the same settings folder as our runs."""
    home = env.get(home_variable)
    prefix = f"{home_variable}={shlex.quote(home)} " if home else ""
    return prefix + shlex.join(argv)


def probe_fault(outcome: Outcome, limit: float) -> CannotRun | ProviderDown | None:
    """The fault to report for a probe that ended with `outcome` before the model answered."""
    match outcome:
        case CannotRun():
            return outcome
        case ProviderDown():
            return replace(outcome, found_by="probe")
        case Rejected(message=text):  # even "ping" is a bad request
            return ProviderDown(OutageKind.UNKNOWN, text, "probe", is_explained=False)
        case Failed(detail=text):
            text = text or f"no answer in {limit:g} s"
            return ProviderDown(OutageKind.DOWN, text, "probe", is_explained=False)
    return None


def _meanings(
    status: int | None, text: str, codes: Sequence[str], *, has_reset: bool
) -> Iterator[table.Meaning]:
    """Every meaning that fits, the most reliable first."""
    for known in (table.AGENT_CODES, table.PROVIDER_CODES):
        yield from (known[code] for code in codes if code in known)
    if has_reset:
        yield table.QUOTA
    searched = "\n".join((text, *codes))
    yield from (meaning for regex, meaning in table.WORDING if re.search(regex, searched, re.I))
    if status in table.STATUSES:
        yield table.STATUSES[status]
    yield table.BAD_REQUEST if status and 400 <= status < 500 else table.DOWN


def _stated_reset(text: str) -> float | None:
    if epoch := _EPOCH.search(text):
        return float(epoch[1])
    for stamp in _STAMP.finditer(text):
        # Any other time is that of the error itself, or of a plan's expiry.
        if _RESET.search(text, max(0, stamp.start() - 24), stamp.end() + 6):
            return _timestamp(*stamp.groups(""))
    return None


def _timestamp(day: str, time: str, zone: str) -> float | None:
    try:
        when = datetime.fromisoformat(f"{day} {time}{zone.replace('UTC', 'Z')}")
    except ValueError:
        return None
    return when.replace(tzinfo=when.tzinfo or _BEIJING).timestamp()
