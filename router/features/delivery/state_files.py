"""The texts of `.cc/STATE.md` and of the task cards, for agents and people in the checkout."""

from __future__ import annotations

import re
from collections.abc import Sequence

from router.api import EventRecord, Lane, Origin, Task


def state(lanes: Sequence[Lane]) -> str:
    head = [_line("Iteration", "State", "Branch", "Worktree"), _line(*("---",) * 4)]
    rows = map(row, sorted(lanes, key=lambda lane: lane.name, reverse=True))
    return "\n".join(
        ["Hermes Router rewrites this block. The rest of the file is yours.\n", *head, *rows]
    )


def row(lane: Lane) -> str:
    where = lane.workspace
    return _line(lane.name, lane.standing, where.branch or "(in place)", where.workdir)


def task(task: Task, lane: Lane, outcome: EventRecord | None) -> str:
    folder = f"features/{lane.name}"
    card = [
        f"# Task {task.id}\n",
        f"- Iteration: {lane.name}",
        f"- From: {'the router' if task.origin is Origin.ROUTER else 'the user'}",
        f"- State: {task.state}",
        f"- Constraints: `{folder}/REQ.md`, `{folder}/DF.md`, `REQUIREMENTS.md`, `DESIGN.md`",
        f"\n## Request\n\n{_fenced(task.request.text)}",
    ]
    if outcome:
        card.append(f"\n## Outcome\n\n{_fenced(outcome.text)}")
    return "\n".join(card) + "\n"


def _line(*cells: str) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |"


def _cell(text: str) -> str:
    return re.sub(r"[|<]", r"\\\g<0>", " ".join(text.splitlines()))


def _fenced(text: str) -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}\n{text}\n{fence}"
