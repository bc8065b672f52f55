"""How the observer attaches to the router."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from router.api import DAY, AppContext, Command, Feature, Job, Settings, cron
from router.features.observe import overrides, reports, rollup
from router.features.observe.advice import Adviser
from router.features.observe.monitor import Monitor


def feature(settings: Settings, adviser: Adviser) -> Feature:
    observe = settings.observe
    posts = (("daily", observe.daily, reports.daily), ("weekly", observe.weekly, reports.weekly))
    return Feature(
        commands=[
            Command("report", ("!report",), reports.on_command, needs="nothing"),
            Command("overrides", ("!overrides",), overrides.on_command, "text", "nothing"),
        ],
        prepare=overrides.restore,
        jobs=[
            Job("observe.round", lambda last: last + observe.every, Monitor(adviser).check),
            Job("observe.roll_up", lambda last: last + DAY, rollup.roll_up),
            *(_post(settings, f"observe.{name}", line, post) for name, line, post in posts if line),
        ],
    )


def _post(
    settings: Settings, name: str, line: str, post: Callable[[AppContext], Awaitable[None]]
) -> Job:
    async def run(app: AppContext) -> None:
        async with app.store.transaction() as tx:
            has_run = await tx.mark(f"job:{name}")
        if has_run:  # at the very first start, none was missed
            await post(app)

    return Job(name, partial(cron, settings, line), run)
