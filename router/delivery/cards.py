"""The texts of `.cc/STATE.md` and of the task cards, for agents and people in the checkout."""

from __future__ import annotations

import re
from collections.abc import Sequence

from router.records import Event, Lane, Task


def state(lanes: Sequence[Lane]) -> str:
    rows = (
        (lane.name, lane.standing, lane.workspace.branch or "(in place)", lane.workspace.workdir)
        for lane in sorted(lanes, key=lambda lane: lane.name, reverse=True)
    )
    head = [("Iteration", "State", "Branch", "Worktree"), ("---",) * 4]
    table = ("| " + " | ".join(map(_cell, row)) + " |" for row in (*head, *rows))
    return "\n".join(
        ["Hermes Router rewrites this block. The rest of the file is yours.\n", *table]
    )


def task(task: Task, lane: Lane, outcome: Event | None) -> str:
    folder = f"features/{lane.name}"
    card = [
        f"# Task {task.id}\n",
        f"- Iteration: {lane.name}",
        f"- From: {'the user' if task.message else 'the router'}",
        f"- State: {task.state}",
        f"- Constraints: `{folder}/REQ.md`, `{folder}/DF.md`, `REQUIREMENTS.md`, `DESIGN.md`",
        f"\n## Request\n\n{_fenced(task.request.text)}",
    ]
    if outcome:
        card.append(f"\n## Outcome\n\n{_fenced(outcome.text)}")
    return "\n".join(card) + "\n"


def _cell(text: str) -> str:
    return re.sub(r"[|<]", r"\\\g<0>", " ".join(text.splitlines()))


def _fenced(text: str) -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}\n{text}\n{fence}"
