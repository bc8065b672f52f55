"""Sorts what the main agent writes in one turn into narration and parts of the answer."""

from __future__ import annotations

import re
from collections.abc import Iterator

from relay.passages import is_substantial, joined
from relay.runs import Narrated, Wrote

_POINTS_BACK = re.compile(r"\babove\b|[如见見同以]上|上[面述文方]", re.I)


class Texts:
    def __init__(self) -> None:
        self.latest = ""  # the latest text blocks, joined, with no tool call between them
        self._is_open = False  # whether the next block continues `latest`
        self._is_unsorted = False  # `latest` is not yet known to be narration or answer
        self._message_id = ""
        self._is_reply = False
        self._narration = self._passage = ""  # the last of each kind

    @property
    def plan(self) -> str:
        """The text to use as the plan when the agent wrote it as ordinary text."""
        return joined((self._passage, self.latest))

    def expect_reply(self) -> None:
        """Treat the next text as an answer, however short: the user sent a message mid-turn."""
        self._is_reply = True

    def add(self, block: str, message_id: str) -> Iterator[Wrote]:
        """Add a block of text. A passage that grows is reported again in full."""
        if message_id != self._message_id:  # if the last one is unsorted, it was cut short
            yield from self._keep()
            self._message_id, self._is_open = message_id, False
        self.latest = self.latest + block if self._is_open else block
        self._is_open = self._is_unsorted = True
        if self._is_reply or is_substantial(self.latest):
            yield from self._keep()

    def before_tool_call(self) -> Iterator[Narrated]:
        if self._is_unsorted:
            self._narration = self.latest.strip()
            yield Narrated(self._narration)
        self._is_open = self._is_unsorted = False

    def at_end(self) -> Iterator[Wrote]:
        """Yield unreported answer text. If a Stop hook resumes the agent, the result omits it."""
        points_back = self._is_unsorted and _POINTS_BACK.search(self.latest)
        if points_back and self._narration and not self._passage:
            yield Wrote(self._narration)
        yield from self._keep()
        self._is_open = False

    def _keep(self) -> Iterator[Wrote]:
        if self._is_unsorted:
            yield Wrote(self.latest)
            self._passage = self.latest
            self._is_unsorted = self._is_reply = False
