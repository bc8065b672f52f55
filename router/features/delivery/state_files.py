"""The texts of `.cc/STATE.md` and `.cc/tasks/<id>.md`, which the router keeps in the checkout."""

from __future__ import annotations

import re
from collections.abc import Sequence

from router.api import EventRecord, Lane, Origin, Task


def state_block(lanes: Sequence[Lane]) -> str:
    head = [_line("Iteration", "State", "Branch", "Worktree"), _line("---", "---", "---", "---")]
    rows = map(state_row, sorted(lanes, key=lambda lane: lane.name, reverse=True))
    return "\n".join(
        ["Hermes Router rewrites this block. The rest of the file is yours.\n", *head, *rows]
    )


def state_row(lane: Lane) -> str:
    workspace = lane.workspace
    return _line(lane.name, lane.display_state, workspace.branch or "(in place)", workspace.workdir)


def task_file(task: Task, lane: Lane, outcome: EventRecord | None) -> str:
    folder = f"features/{lane.name}"
    lines = [
        f"# Task {task.id}\n",
        f"- Iteration: {lane.name}",
        f"- From: {'the router' if task.origin is Origin.ROUTER else 'the user'}",
        f"- State: {task.state}",
        f"- Constraints: `{folder}/REQ.md`, `{folder}/DF.md`, `REQUIREMENTS.md`, `DESIGN.md`",
        f"\n## Request\n\n{_fenced(task.request.text)}",
    ]
    if outcome:
        lines.append(f"\n## Outcome\n\n{_fenced(outcome.text)}")
    return "\n".join(lines) + "\n"


def _line(*cells: str) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |"


def _cell(text: str) -> str:
    return re.sub(r"[|<]", r"\\\g<0>", " ".join(text.splitlines()))


def _fenced(text: str) -> str:
    """A code block whose fence is longer than any run of backticks in the text."""
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}\n{text}\n{fence}"
