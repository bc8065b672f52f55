"""What three everyday jobs cost their user: `python -m benchmarks.effort`."""

import asyncio
import sys
from contextlib import asynccontextmanager
from typing import NamedTuple

from benchmarks.real_bot import wait_until_idle
from benchmarks.table import Table
from tests import applications
from tests.agent import ask, bash, ours, question
from tests.bot.web.site import free_port
from tests.codex import CODEX, Responses, verdict
from tests.rig import HttpError, Reply, World
from tests.user import UserSetup

QUOTA = HttpError.of(403, "access_terminated_error", "You've reached your 5-hour usage limit")
THINKING = 5  # seconds: as slow as a real turn, in that it gets a status message
FIX = "sed -i s/max/sum/ shop/cart.py"
DOCUMENTS = (
    "d=$(echo features/*/); echo total > $d/REQ.md; echo sum > $d/DF.md; "
    "echo 'Version: 1' | tee REQUIREMENTS.md > DESIGN.md"
)
COMMIT = "git add -A && git commit -qm 'Add the prices up'"


class Effort(NamedTuple):
    typed: int
    taps: int
    messages: int  # the bot's, that stand in the chat at the end
    pings: int  # those of messages that were later deleted too

    def __str__(self):
        return ", ".join(map(str, self))


class Tally:
    """Acts as the user, and counts from the moment that it is made."""

    def __init__(self, user):
        self.user, self._typed, self._taps = user, 0, 0
        self._first_event = len(user.discord.events)

    async def say(self, place, text, expect):
        self._typed += 1
        return await self.user.say(place, text, expect)

    async def tap(self, message, label, expect):
        self._taps += 1
        await self.user.discord.click(message, label)
        return await self.user.sees(message.channel, expect, message)

    def messages(self, kind):
        events = self.user.discord.events[self._first_event :]
        return [event.message for event in events if event.kind == kind]

    async def effort(self):
        await asyncio.sleep(3)  # for anything that is posted late
        await wait_until_idle(self.user)
        posted = self.messages("message")
        standing = len(posted) - len(self.messages("delete"))
        return Effort(self._typed, self._taps, standing, sum(bool(m.pinged) for m in posted))


@asynccontextmanager
async def bound_project():
    """A Python project with `init`'s settings, whose suggested checks have been accepted."""
    async with World() as world, Responses(world.home) as codex:
        user, codex.respond = UserSetup(world), lambda text: verdict()
        applications.add_python_application(user.project, world.env())
        del user.config["status_after"], user.config["claude"]["sandbox"]
        await user.start(language="en", web={"port": free_port()}, review={"command": CODEX})
        await user.discord.click(await user.sees(user.channel, "🧰"), "Accept")
        await wait_until_idle(user)
        yield user


def slowly(step):
    return Reply([step], delay=THINKING)


async def one_line_fix(tally):
    work = (slowly(bash(f"{FIX} && {COMMIT}")), ours("deliver", tier="T1", summary="Sum prices"))
    tally.user.agent.on("The total is wrong", *work, "It adds up now.")
    answer = await tally.say(tally.user.thread("Total"), "The total is wrong", "It adds up now.")
    await tally.tap(answer, "Finish", "🎉")


async def feature_with_a_question(tally):
    user, thread = tally.user, tally.user.thread("Totals")
    work = (bash(f"{FIX}; {DOCUMENTS}; {COMMIT}"), ours("deliver", tier="T2", summary="Totals"))
    user.agent.on("Add totals", slowly(ask(question("With tax?", ("Before tax", "After tax")))))
    user.agent.on("Before tax", *work, "Totals are in.")
    asked = await tally.say(thread, "Add totals", "With tax?")
    answer = await tally.tap(asked, "Before tax", "Totals are in.")
    await user.sees(thread, "Review passed")
    await tally.tap(answer, "Finish", "🎉")


async def outage(tally):
    tally.user.agent.outage = QUOTA
    for n in range(5):
        await tally.say(tally.user.thread(f"Work {n}"), f"Request {n}", "⏸")


async def measure(job):
    async with bound_project() as user:
        tally = Tally(user)
        await job(tally)
        effort = await tally.effort()
        if "--transcript" in sys.argv:
            print(user.transcript(), file=sys.stderr)
        is_merged = "sum(prices)" in (user.project / "shop/cart.py").read_text()
        return effort, len(tally.messages("delete")), is_merged


async def main():
    table = Table("Job", "Typed, taps, messages, pings", "Replaced", "Goal")
    for name, job, goal in (
        ("A one-line fix, merged", one_line_fix, Effort(1, 1, 4, 2)),
        ("A feature with one question, merged", feature_with_a_question, Effort(1, 2, 5, 3)),
    ):
        effort, replaced, is_merged = await measure(job)
        is_within = all(figure <= most for figure, most in zip(effort, goal, strict=True))
        table.row(name, effort, replaced, goal, met=is_merged and is_within)
    effort, replaced, _ = await measure(outage)
    table.row("Five requests in a quota outage", effort, replaced, "1 ping", met=effort.pings == 1)
    return table.has_miss


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
