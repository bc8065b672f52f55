"""The observer's commands and periodic work."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from router.api import DAY, NEVER, AppContext, Command, Feature, Periodic, Settings, cron, keys
from router.features.observe import reports, rollup
from router.features.observe.advice import Adviser
from router.features.observe.monitor import Monitor


def feature(adviser: Adviser) -> Feature:
    periodic = [
        Periodic(
            "observe.round",
            lambda settings, last: last + settings.observe.every,
            Monitor(adviser).check,
        ),
        Periodic("observe.roll_up", lambda _, last: last + DAY, rollup.roll_up),
        _periodic_report("observe.daily", reports.post_daily),
        _periodic_report("observe.weekly", reports.post_weekly),
    ]
    return Feature(
        commands=[
            Command("report", ("!report",), reports.on_command, needs="nothing"),
        ],
        periodic=periodic,
    )


def _periodic_report(name: str, post: Callable[[AppContext], Awaitable[None]]) -> Periodic:
    """Periodic work that calls `post` at the times in the setting `name`, a crontab line."""

    def after(settings: Settings, last: float) -> float:
        line = keys.value_of(settings, name)
        return cron(settings, line, last) if line else NEVER

    async def run(app: AppContext) -> None:
        async with app.store.transaction() as tx:
            has_run = await tx.marks.get(f"job:{name}")
        # Work that has never run is due at once, but no report was missed before then.
        if has_run:
            await post(app)

    return Periodic(name, after, run)
