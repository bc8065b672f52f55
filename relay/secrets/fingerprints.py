"""Fingerprints of secrets: they find a secret in text, and can be sent and stored in its place."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from urllib.parse import quote

from relay.secrets.token_shapes import Span, random_runs

SHORTEST = 6  # bytes; nothing shorter counts as a secret
HEAD = 3  # bytes that are kept as they are, to know where to look
PIECE = 12  # bytes at each end of a random run, used to recognise a truncated secret
_FORM = re.compile(r"(whole|piece) ([0-9a-f]{6}) (\d{1,5}) ([0-9a-f]{32})")
_REST_OF_RUN = re.compile(rb"[A-Za-z0-9]{0,200}")


def of(secret: str) -> set[str]:
    """Return the fingerprints of a secret: of the whole (plain, JSON-escaped and URL-encoded), and
    of both ends of each random run in it."""
    data = secret.encode(errors="replace")
    forms = (data, json.dumps(secret)[1:-1].encode(), quote(data, safe="").encode())
    pieces = (end for run in random_runs(data) for end in (run[:PIECE], run[-PIECE:]))
    return {*(_line("whole", form) for form in forms), *(_line("piece", piece) for piece in pieces)}


class Fingerprints:
    def __init__(self) -> None:
        # Digests, keyed by the first bytes, then by length and whether it is a piece.
        self._known: defaultdict[bytes, defaultdict[tuple[int, bool], set[str]]]
        self._known = defaultdict(lambda: defaultdict(set))

    def add(self, line: str) -> None:
        if parts := _FORM.fullmatch(line):
            kind, head, length, digest = parts.groups()
            self._known[bytes.fromhex(head)][int(length), kind == "piece"].add(digest)

    def find(self, data: bytes) -> Iterator[Span]:
        """Yield the spans of known secrets. A partial match extends over adjacent alphanumerics."""
        for head, sizes in list(self._known.items()):
            start = -1
            while (start := data.find(head, start + 1)) >= 0:
                for (length, is_piece), digests in list(sizes.items()):
                    if _digest(data[start : start + length]) in digests:
                        span = start, start + length
                        yield _widened(data, *span) if is_piece else span


def _widened(data: bytes, start: int, end: int) -> Span:
    before = _REST_OF_RUN.match(data[max(0, start - 200) : start][::-1])
    after = _REST_OF_RUN.match(data, end)
    assert before and after
    return start - before.end(), after.end()


def _line(kind: str, data: bytes) -> str:
    return f"{kind} {data[:HEAD].hex()} {len(data)} {_digest(data)}"


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
