"""Times the check of one tool call against 1,000 rules: `python -m benchmarks.rules`."""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio

from relay.runs import PendingToolCall
from router.features.rules import drafts, patterns
from router.features.rules.enforcement.enforcer import Enforcer
from router.features.rules.library import Library

RULES, ROUNDS, GOAL_MS = 1000, 300, 2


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
    return int(max(medians) >= GOAL_MS)


if __name__ == "__main__":
    sys.exit(anyio.run(main))
