"""Times checking a call against 1,000 rules, and importing rules: `python -m benchmarks.rules`."""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio

from benchmarks.table import Table, ms
from relay.runs import PendingToolCall
from router.features.rules import drafts, patterns
from router.features.rules.enforcement.enforcer import Enforcer
from router.features.rules.library import Library
from tests.router.features.rules import libraries

RULES, ROUNDS, GOAL_MS = 1000, 300, 2
IMPORTED, IMPORT_ROUNDS, MOST_RATIO = (200, 2000), 3, 12


def fill(library: Library) -> None:
    for n in range(RULES):
        fields = [
            {"match": patterns.literal(f"tool{n} --force")},
            {"match": rf"(curl|wget)\s.*host{n}\.(com|net)"},
            {"paths": [f"src/area{n}/**/*.sql"]},
            {"match": rf"secret{n}\s*=", "paths": ["*.py"]},
        ][n % 4]
        library.add(drafts.new_rule("ban", f"rule {n}", 0, id=f"r{n}", **fields))


def tool_calls(n: int) -> dict[str, PendingToolCall]:
    command = f"cd src && pytest -q tests/test_{n}.py > out{n}.log; rm -f build/{n}.tmp"
    code = "".join(f"def area{n + i}(host):\n    return host + {i}\n" for i in range(1000))
    return {
        "command": PendingToolCall("", "Bash", "", command, is_shell=True),
        "command that matches": PendingToolCall(
            "", "Bash", "", f"tool{n % 250 * 4} --force", is_shell=True
        ),
        "4 KB written": PendingToolCall("", "Write", "", code[:4000], f"src/area{n}/a.py"),
        "40 KB written": PendingToolCall("", "Write", "", code[:40_000], f"src/area{n}/a.py"),
    }


async def timed(enforcer: Enforcer, tool_call: PendingToolCall) -> float:
    start = time.process_time()
    await enforcer.matching_rules(tool_call, "/project")
    return (time.process_time() - start) * 1000


def time_to_import(count: int) -> float:
    files = libraries.entries(count)
    start = time.process_time()
    libraries.import_all(files)
    return time.process_time() - start


def compare_imports() -> bool:
    """Print the table, and return whether it has a miss."""
    table = Table("Importing", *(f"{count:,} rules" for count in IMPORTED), "Ratio", "Goal")

    def row(name, small, large, show):
        cells = (show(small), show(large), f"{large / small:.1f} ×", f"{MOST_RATIO} ×")
        table.row(name, *cells, met=large <= MOST_RATIO * small)

    rounds = [list(map(time_to_import, IMPORTED)) for _ in range(IMPORT_ROUNDS)]
    row("CPU time", *map(statistics.median, zip(*rounds, strict=True)), ms)
    row("Function calls", *map(libraries.calls_to_import, IMPORTED), "{:,}".format)
    return table.has_miss


async def main() -> int:
    with tempfile.TemporaryDirectory() as root:
        with (library := Library(Path(root))).batch():
            fill(library)
        enforcer = Enforcer(library)
        print(
            f"first check, which compiles: {await timed(enforcer, tool_calls(0)['command']):.0f} ms"
        )
        medians = []
        for name in tool_calls(0):
            times = sorted([await timed(enforcer, tool_calls(n)[name]) for n in range(ROUNDS)])
            medians.append(statistics.median(times))
            print(f"{name}: median {medians[-1]:.2f} ms, p99 {times[ROUNDS * 99 // 100]:.2f} ms")
    print()
    return int(compare_imports() or max(medians) >= GOAL_MS)


if __name__ == "__main__":
    sys.exit(anyio.run(main))
