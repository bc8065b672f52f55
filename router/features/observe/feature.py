"""The observer's commands and periodic work."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from router.api import DAY, AppContext, Command, Feature, Periodic, Settings, cron
from router.features.observe import reports, rollup
from router.features.observe.advice import Adviser
from router.features.observe.monitor import Monitor


def feature(settings: Settings, adviser: Adviser) -> Feature:
    observe = settings.observe
    periodic = [
        Periodic("observe.round", lambda last: last + observe.every, Monitor(adviser).check),
        Periodic("observe.roll_up", lambda last: last + DAY, rollup.roll_up),
    ]
    if observe.daily:
        periodic.append(
            _periodic_report(settings, "observe.daily", observe.daily, reports.post_daily)
        )
    if observe.weekly:
        periodic.append(
            _periodic_report(settings, "observe.weekly", observe.weekly, reports.post_weekly)
        )
    return Feature(
        commands=[
            Command("report", ("!report",), reports.on_command, needs="nothing"),
        ],
        periodic=periodic,
    )


def _periodic_report(
    settings: Settings, name: str, line: str, post: Callable[[AppContext], Awaitable[None]]
) -> Periodic:
    """Periodic work that calls `post` at the times in the crontab `line`."""

    async def run(app: AppContext) -> None:
        async with app.store.transaction() as tx:
            has_run = await tx.marks.get(f"job:{name}")
        # Work that has never run is due at once, but no report was missed before then.
        if has_run:
            await post(app)

    return Periodic(name, partial(cron, settings, line), run)
