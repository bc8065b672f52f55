"""Resumes from a restored, older database without doing any work twice.

Whatever it holds as unfinished may have been done since, and whatever was written since may have
been handled. Both are offered to the user.
"""

from __future__ import annotations

import logging
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from router.execution import tasks
from router.model.messages import Action, Incoming, Press
from router.model.notices import Notice, SimpleReply
from router.model.records import TaskState
from router.runtime.command import matching_commands
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.store.database import Transaction
from router.store.outbox import GENERATION
from router.store.recovery import restored
from router.store.recovery.backups import RESTORED

log = logging.getLogger(__name__)

UNREAD = "restored:unread"  # a mark: what was written since is still to be fetched
LISTED = 10  # messages in one offer


class Restored(Notice, tag="Restored"):
    place: int
    messages: tuple[str, ...] = ()
    more: int = 0
    stopped: int = 0  # merges, reviews, schedules' turns and other work with no message to offer
    unsent: int = 0
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ["backlog_run", "backlog_drop"] if self.messages else []
        if self.unsent:
            verbs.append("send_withheld")
        return tuple(Action(verb, self.place) for verb in verbs)


class StaleButton(Notice, tag="StaleButton"):
    """The button was posted before a restore, when its id meant something else."""


@dataclass
class BotActivity:
    """The bot's own posts and reactions, as found in the chat's history."""

    posts: dict[int, dict[int, str]] = field(default_factory=dict)  # texts, by place and id
    acknowledged: list[Incoming] = field(default_factory=list)

    @property
    def newest(self) -> int:
        posted = (post for posts in self.posts.values() for post in posts)
        return max([*posted, *(message.id for message in self.acknowledged)], default=0)


async def is_older_than(tx: Transaction, traces: BotActivity) -> bool:
    """Whether the history shows activity that the database lacks and no crash explains."""
    for message in traces.acknowledged:  # a message is stored before it is acknowledged
        if not await tx.inbox.original(message.place, message.id):
            return True
    for place, posts in traces.posts.items():
        last, editable = await tx.marks.get(f"posted:{place}"), await tx.outbox.message_ids(place)
        last = max(last, place)  # the message that opens a forum's post has the post's id
        known = {text for post, text in posts.items() if post <= last or post in editable}
        # By their texts, because a try that seemed to fail may have left a second copy.
        if len(set(posts.values()) - known) > await tx.outbox.in_flight(place):
            return True
    return False


async def renew_buttons(tx: Transaction) -> None:
    """Invalidate every button that has been posted so far."""
    await tx.marks.set(GENERATION, 1 + secrets.randbits(32))


async def recover(
    app: AppContext, features: Sequence[Feature], tx: Transaction, missed: Sequence[Incoming] = ()
) -> None:
    """Set the old work aside, if that is still to do, and offer it with the messages `missed`."""
    stopped: Counter[int] = Counter()
    places: set[int] = set()
    if is_news := await tx.marks.get(RESTORED):
        log.warning("The database is an older copy. Its unfinished work is offered, not run.")
        stopped = await _set_aside(app, features, tx)
        places = {*stopped, *await tx.inbox.offered_places(), *await tx.outbox.withheld()}
    places |= await _offer_missed(features, tx, missed)
    if is_news and not places and (place := await tx.bindings.default_channel()):
        places = {place}
    unsent = await tx.outbox.withheld()
    for place in sorted(places):
        offered = [
            received.message for received in await tx.inbox.offered(place) if received.message
        ]
        texts = tuple(m.text or " ".join(f.name for f in m.attachments) for m in offered[:LISTED])
        notice = Restored(place, texts, len(offered) - len(texts), stopped[place], unsent[place])
        await tx.outbox.add(place, notice, offered[-1].user if offered else None)


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        return None if await tx.outbox.release(press.action.ref) else SimpleReply("too_late")


async def _set_aside(app: AppContext, features: Sequence[Feature], tx: Transaction) -> Counter[int]:
    """Stop all unfinished work. Returns, by place, how much has no message to offer again."""
    await tx.inbox.offer_pending()
    stopped = await _stop_tasks(tx)
    for feature in features:
        if feature.after_restore:
            stopped.update(await feature.after_restore(app, tx))
    for lane, place in (await restored.lane_places(tx)).items():
        for background_work in app.background_work:
            stopped[place] += await background_work.stop(tx, lane)
    await tx.outbox.withhold()
    await restored.skip_lost_ids(tx)
    await restored.skip_lost_time(tx)
    await renew_buttons(tx)
    await tx.marks.set(RESTORED, 0)
    await tx.marks.set(UNREAD, 1)
    return +stopped  # unary plus drops the places with a count of zero


async def _stop_tasks(tx: Transaction) -> Counter[int]:
    stopped: Counter[int] = Counter()
    for state in (state for state in TaskState if not state.finished):
        for task in await tx.tasks.in_state(state):
            # Nothing follows its end, such as posting its files: it may have had another one.
            await tx.tasks.update(task, began=None, has_status=False, agents=())
            await tasks.stop(tx, task)
            received = await tx.inbox.original(task.place, task.message)
            if not (received and received.message):
                stopped[task.place] += 1
            elif not await tx.inbox.is_deleted(received):
                await tx.inbox.update(received, state="offered")
    return stopped


async def _offer_missed(
    features: Sequence[Feature], tx: Transaction, missed: Sequence[Incoming]
) -> set[int]:
    """Offer the missed messages that the bot would have handled, and return their places."""
    anywhere = [c for feature in features for c in feature.commands if c.needs == "nothing"]
    channels = {binding.id for binding in await tx.bindings.all()}
    channels |= {message.channel for message in missed if any(matching_commands(anywhere, message))}
    places = set()
    for message in missed:
        if message.channel in channels and await tx.inbox.add(message, state="offered"):
            places.add(message.place)
    return places
