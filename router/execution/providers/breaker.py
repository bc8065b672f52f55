"""The circuit breaker's backoff: when a provider that failed may be tried again."""

from __future__ import annotations

from dataclasses import replace

from relay.runs import OutageKind, ProviderDown
from router.model.records import Breaker
from router.model.settings import Backoff

QUIET_RETRY_DELAYS = (1.0, 4.0)  # seconds before each retry that the user is not told about
TRANSIENT_FAILURES = 2  # further backoffs before a possibly transient refusal needs the user
MAX_RESET_DELAY = 32 * 86400  # a stated reset time more than a month away is ignored


def after_failure(
    breaker: Breaker, fault: ProviderDown, now: float, backoff: Backoff, jitter: float
) -> Breaker:
    """The breaker's state after this failure. `jitter` is a random number from 0 to 1."""
    is_brief = (
        fault.may_pass
        or fault.kind is OutageKind.BUSY
        or (fault.kind, fault.found_by) == (OutageKind.DOWN, "run")
    )
    if breaker.retry_at > now and (is_brief or breaker.failures):
        return breaker  # another run has already recorded this outage
    if fault.may_pass and breaker.failures < TRANSIENT_FAILURES:
        fault = replace(fault, kind=OutageKind.UNKNOWN)
    breaker = replace(breaker, fault=fault, good_at=None, began=breaker.began or now)
    if is_brief and not breaker.failures and breaker.blips < len(QUIET_RETRY_DELAYS):
        delay = min(QUIET_RETRY_DELAYS[breaker.blips], backoff.first)
        return replace(breaker, blips=breaker.blips + 1, retry_at=now + delay)
    if fault.resets_at and 0 < fault.resets_at - now < MAX_RESET_DELAY:
        soonest = now + backoff.first if breaker.failures else now  # it may always say "in 1 s"
        retry_at = max(fault.resets_at, soonest) + jitter * min(5, backoff.first)
    else:
        step = backoff.first * 2 ** min(breaker.failures, 30)
        ceiling = max(backoff.first, backoff.max * (1 - jitter / 5))
        retry_at = now + min(step * (1 + jitter / 5), ceiling)
    return replace(breaker, failures=breaker.failures + 1, retry_at=retry_at)
