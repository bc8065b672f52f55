"""A program's output as a terminal would leave it, for a chat message or a model to read."""

from __future__ import annotations

import re

_TERMINAL_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|.)|\x00")


def plain(output: bytes) -> str:
    """The text, without colours or other terminal codes."""
    lines = _TERMINAL_CODES.sub("", output.decode(errors="replace")).split("\n")
    # A progress bar rewrites its line after a carriage return. Only its last state is kept.
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
