"""The command line of both modes. It exits with status 1 unless every count is zero."""

import argparse
import asyncio
import sys
import time
from pathlib import Path

from tests import chaos
from tests.chaos import files, messages
from tests.conftest import why_no_sandbox

KILLS = {"messages": 100, "files": 200}
LISTED = 20  # cases of each kind


def parse():
    parser = argparse.ArgumentParser("python -m tests.chaos", description=chaos.__doc__)
    parser.add_argument("mode", nargs="?", choices=KILLS, default="messages")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, help="100 for messages, 200 for files")
    parser.add_argument("--patience", type=float, default=180, help="seconds without an answer")
    parser.add_argument("--log", type=argparse.FileType("w"), help="where to keep the bot's log")
    parser.add_argument("--requests", type=int, default=1000, help="for messages")
    parser.add_argument("--keep", type=Path, help="for messages: a folder for the evidence")
    parser.add_argument("--jobs", type=int, default=2, help="for files: rounds run side by side")
    parser.add_argument("--commit", help="for files: test the bot as it was at this commit")
    arguments = parser.parse_args()
    if arguments.kills is None:
        arguments.kills = KILLS[arguments.mode]
    return arguments


def main():
    arguments, began = parse(), time.monotonic()
    if why := why_no_sandbox():
        return f"Both modes need a sandbox, but {why}. See docs/sandbox.md."
    is_files = arguments.mode == "files"
    done, harm = files.run(arguments) if is_files else asyncio.run(messages.run(arguments))
    print(f"\n{arguments.mode}, seed {arguments.seed}, {time.monotonic() - began:.0f} s")
    print(", ".join(f"{name} {count}" for name, count in done.most_common()))
    for kind, cases in harm.items():
        print(f"{len(cases):5} {kind}", *sorted(cases)[:LISTED], sep="\n        ")
    return any(harm.values())


if __name__ == "__main__":
    sys.exit(main())
