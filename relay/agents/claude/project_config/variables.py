"""Finds the variables that Claude Code adds from its settings to every program that it starts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from relay.agents.claude import transcript

SHARED, PERSONAL = ".claude/settings.json", ".claude/settings.local.json"


def with_settings(inherited: Mapping[str, str], project: str | None) -> list[tuple[str, str]]:
    """`inherited`, then the `env` of the user's settings, then that of those in `project`."""
    found = list(inherited.items())
    projects = [Path(project, name) for name in (SHARED, PERSONAL)] if project else []
    for file in (transcript.home(inherited) / "settings.json", *projects):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            env = json.loads(file.read_bytes())["env"]
            found += ((name, str(value)) for name, value in env.items())
    return found
