"""Which releases of Claude Code are new enough.

The Makefile runs this before anything is installed, so it imports only the standard library.
Run as a program, it exits with 0 if standard input is the `--version` output of such a release.
"""

from __future__ import annotations

import re
import sys

# Earlier ones lose parts of an answer, refuse our flags, or run a tool whose check has failed.
OLDEST = (2, 1, 358)


def parse(output: str) -> tuple[int, ...]:
    """Return the version in `output`, or an empty tuple if there is none."""
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", output)
    return tuple(map(int, found.groups())) if found else ()


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


if __name__ == "__main__":
    sys.exit(parse(sys.stdin.read()) < OLDEST)
