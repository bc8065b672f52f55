"""The rules feature's tables: drafts, hits, blocks, and the rules that a task has yet to meet."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Annotated, Literal

from relay.stored_names import stored_as
from router.api import FINISHED_STATES, Table, Transaction, WaitingItem
from router.features.rules.rule import Rule, parse

Source = Literal["user", "claude", "scan", "import"]


@dataclass(frozen=True)
class Draft:
    source: Source
    folder: str
    stem: str
    file: str  # the rule's whole text
    conflict: str = ""  # the id of the conflicting rule that the user was shown
    corrections: int = 0
    open: bool = True
    id: int = 0

    @classmethod
    def of(cls, source: Source, rule: Rule) -> Draft:
        return cls(source, rule.folder, rule.stem, rule.to_markdown())

    @property
    def name(self) -> str:
        return f"d{self.id}"

    @property
    def rule(self) -> Rule:
        return parse(self.folder, self.stem, self.file.encode())


@dataclass(frozen=True)
class Hit:
    """One rule's matches in one task, and the user's verdict on them."""

    rule: str
    task: int
    calls: int = 0
    judged: Literal["", "veto", "right"] = ""
    id: int = 0


@dataclass(frozen=True)
class Obligation:
    """The rules that one task has yet to satisfy, and how often its agent has been reminded."""

    id: int  # the task
    # Each unmet rule, with the tool call that triggered it.
    pending: Annotated[dict[str, str], stored_as("owed")] = field(default_factory=dict)
    reminded: dict[str, int] = field(default_factory=dict)  # by rule
    retries: int = 0  # times that it was sent back at a turn's end
    checked: int = 0  # how many passages of its answer the reply rules have seen


@dataclass(frozen=True)
class Block:
    """A call that hard rules denied, or an answer that one sent back, as the user was shown it."""

    lane: int
    task: int
    summary: str
    call: str = ""  # its fingerprint; empty for an answer
    cwd: str = ""  # of a shell command
    rules: tuple[str, ...] = ()
    cards: tuple[str, ...] = ()  # the edit keys of its messages
    at: float = 0
    request: int = 0  # the event of the lane's latest request or answer at that time
    lifted_for: tuple[int, ...] = ()  # after a false alarm, the tasks that may make the call
    uses: int = 0
    id: int = 0


class Blocks(Table[Block]):
    name, record = "blocks", Block

    async def in_lane(self, lane: int) -> list[Block]:
        return await self._all("WHERE lane = ? ORDER BY id", lane)

    async def drop_before(self, when: float) -> None:
        """Forget the older blocks, except in a lane whose tasks may yet make an allowed call."""
        busy = f"SELECT lane FROM tasks WHERE state NOT IN {FINISHED_STATES}"
        await self._tx.execute(f"DELETE FROM blocks WHERE at < ? AND lane NOT IN ({busy})", when)


class Obligations(Table[Obligation]):
    name, record = "obligations", Obligation

    async def drop_finished(self) -> None:
        state = "(SELECT state FROM tasks WHERE id = obligations.id)"
        await self._tx.execute(f"DELETE FROM obligations WHERE {state} IN {FINISHED_STATES}")


class Drafts(Table[Draft]):
    name, record = "drafts", Draft
    _tx: Transaction  # it uses the core's tables too

    async def waiting(self, source: str = "") -> list[Draft]:
        return await self._all("WHERE open AND ?1 IN ('', source) ORDER BY id", source)

    async def waiting_items(self) -> list[WaitingItem]:
        """The open drafts that have a card. Those of a scan are only in `!rules`."""
        items = []
        for draft in await self.waiting():
            if card := await self._tx.outbox.by_edit_key(f"draft:{draft.id}"):
                text = f"{draft.name} {draft.rule.text}"
                items.append(WaitingItem("draft", None, card.created, text, card.place))
        return items

    async def scanned(self) -> list[Draft]:
        return await self._all("WHERE source = 'scan'")


class Hits(Table[Hit]):
    name, record = "hits", Hit

    async def in_task(self, rule: str, task: int) -> Hit | None:
        return await self._first("WHERE rule = ? AND task = ?", rule, task)

    async def latest_unjudged(self, rule: str) -> Hit | None:
        return await self._first("WHERE rule = ? AND judged = '' ORDER BY id DESC", rule)

    async def consecutive_vetoes(self, hit: Hit) -> int:
        """How many hits in a row were vetoed, counting this one and those on either side."""
        earlier = await self._all(
            "WHERE rule = ? AND id < ? ORDER BY id DESC LIMIT 20", hit.rule, hit.id
        )
        later = await self._all("WHERE rule = ? AND id > ? ORDER BY id LIMIT 20", hit.rule, hit.id)
        return 1 + sum(
            len(list(takewhile(lambda h: h.judged == "veto", side))) for side in (earlier, later)
        )
