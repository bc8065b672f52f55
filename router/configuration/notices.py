"""What the user is told about settings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.configuration.store import Override
from router.model.notices import Notice


class OverrideList(Notice, tag="OverrideList"):
    overrides: tuple[Override, ...]


class OverrideEnded(Notice, tag="OverrideEnded"):
    why: Literal["edited", "dropped", "invalid"]
    key: str
    value: str  # the config's, which applies again
    cause: str = ""  # why it is invalid, in English; not shown


@dataclass(frozen=True)
class SettingRow:
    key: str
    value: str
    source: Literal["default", "file", "chat"]


class SettingList(Notice, tag="SettingList"):
    project: str
    rows: tuple[SettingRow, ...]


class SettingShown(Notice, tag="SettingShown"):
    why: Literal["shown", "changed", "changed_for_new", "reset", "not_set"]
    project: str
    row: SettingRow


class SettingRefused(Notice, tag="SettingRefused"):
    why: Literal[
        "secret",
        "bypass",
        "file_only",
        "replayed",
        "unknown",
        "boolean",
        "duration",
        "choice",
        "too_long",
        "branch",
        "env_files",
        "paths",
        "invalid",
    ]
    key: str = ""
    hint: str = ""  # the nearest key, the values to choose from, or a limit


class ConfigReloaded(Notice, tag="ConfigReloaded"):
    """It names keys and never values, which may be secrets."""

    why: Literal["changed", "unchanged"]
    applied: tuple[str, ...] = ()
    need_restart: tuple[str, ...] = ()


class ConfigBroken(Notice, tag="ConfigBroken"):
    cause: str
