"""Writes a pull request's title and text. Like commit messages, they are in English.

The text is a block between two HTML comments. The first holds the block's digest, so that an
update can tell whether anyone has edited it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from relay.forges.base import MAX_TEXT
from relay.runs import digest
from router.api import AppContext, Lane, Transaction, events
from router.features.delivery import review
from router.features.delivery.pulls.store import Pull
from router.features.delivery.store import Review, Reviews
from router.features.gates.changes import Change

MAX_TITLE = 72  # characters
MAX_MESSAGES = 500  # of the user's, that are looked for in what the models wrote
SHORTEST_QUOTE = 12  # bytes; anything shorter is in ordinary sentences too
_SENTENCE_END = re.compile(r"[。！？；]|[.!?;](?!\S)")
_BLOCK = re.compile(r"<!-- hermes-router (\w+) -->(.*?)<!-- /hermes-router -->", re.S)
_GATES = ("Load", "Smoke")
_RESULTS = {"passed": "passed", "unverified": "unverified (nothing to run)"}


async def write(
    app: AppContext, tx: Transaction, lane: Lane, pull: Pull, change: Change
) -> tuple[str, str]:
    if pull.reverts:
        why = "It failed its checks after the merge." if change.cause else "Asked for by its owner."
        return f"Revert #{pull.reverts}", _block(f"Reverts #{pull.reverts}. {why}")
    said = await tx.events.latest(
        lane.id, (events.RequestSent, events.QuestionAnswered), MAX_MESSAGES
    )
    messages = [one.text for one in said if one.event != events.RequestSent(one.text, by="router")]

    def public(text: str) -> str:
        return without_quotes(app.mask(text), messages)

    summaries = [public(summary) for summary in pull.summaries]
    found = await Reviews(tx).find(review.key(lane, pull.head))
    gates = zip(_GATES, change.checks[1:], strict=False)
    sections = {
        "Summary": "\n\n".join(map(as_text, summaries)),
        "Review": _verdict(found, public(found.verdict.summary) if found else ""),
        "Gates": "\n".join(f"- {name}: {_RESULTS[check.state]}" for name, check in gates),
    }
    text = "\n\n".join(f"## {name}\n\n{body}" for name, body in sections.items() if body)
    worded = (summary for summary in summaries if re.search(r"\w", summary))
    return _title(next(worded, pull.branch)), _block(f"{text}\n\nAs of {pull.head}.")


def updated(current: str, block: str) -> str:
    """The description with its block replaced. It is unchanged if that would lose anyone's text."""
    old = _BLOCK.search(current)
    if not old or old[1] != _digest(old[2]):
        return current
    text = current[: old.start()] + block + current[old.end() :]
    return text if len(text) <= MAX_TEXT else current


def _block(text: str) -> str:
    return f"<!-- hermes-router {_digest(text)} -->\n\n{text}\n\n<!-- /hermes-router -->"


def _digest(text: str) -> str:
    return digest(" ".join(text.split()))  # a forge's editor changes the line endings


def without_quotes(text: str, messages: Sequence[str]) -> str:
    """Take out each line or sentence of the user's that a model has repeated."""
    lines = {line.strip() for message in messages for line in message.splitlines()}
    quotes = lines | {part.strip() for line in lines for part in _SENTENCE_END.split(line)}
    for quote in sorted(quotes, key=len, reverse=True):
        if len(quote.encode()) >= SHORTEST_QUOTE:
            text = text.replace(quote, "…")
    return text


def as_text(text: str) -> str:
    """Keep a model's words from making a link, an image or HTML."""
    return re.sub(r"[\\\[\]<]", r"\\\g<0>", _without_references(text))


def _without_references(text: str) -> str:
    """A zero-width space keeps `@name` from notifying anyone, and `fixes #1` from closing it."""
    return re.sub(r"(@|#|GH-|/issues/)(?=\w)", "\\1\u200b", text)


def _title(summary: str) -> str:
    line = " ".join(summary.split())
    return _without_references(line if len(line) <= MAX_TITLE else f"{line[: MAX_TITLE - 1]}…")


def _verdict(found: Review | None, summary: str) -> str:
    if found is None:
        return "Not reviewed."
    verdict = "passed it" if found.passed else "rejected it, and the owner overrode that"
    return f"{found.reviewer}, a model, {verdict}.\n\n{as_text(summary)}"
