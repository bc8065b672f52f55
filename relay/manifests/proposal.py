"""The settings that a project's manifests suggest."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class SuggestedSettings:
    """Values for the project settings of the same names. An empty one is not proposed."""

    setup: str = ""
    load_check: str = ""
    smoke_check: str = ""
    dev: str = ""
    env_files: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # programs that the project needs and the machine lacks
    unreadable: tuple[str, ...] = ()  # manifests that are broken or too large

    @property
    def values(self) -> dict[str, str | tuple[str, ...]]:
        """What is proposed, by the name of its setting."""
        keys = ("setup", "load_check", "smoke_check", "dev", "env_files")
        return {key: value for key in keys if (value := getattr(self, key))}


def makes_venv(setup: str) -> bool:
    """Whether this command installs a Python environment into `.venv`."""
    return bool(re.search(r"\.venv|uv sync|POETRY_VIRTUALENVS_IN_PROJECT", setup))
