"""Reads and changes one setting by its dotted key, with its value as text.

A key is `SECTION.KEY`, or `projects.NAME.KEY`, in which the name may have dots of its own.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import get_origin

from pydantic import ValidationError

from router.model.settings import ProjectSettings, Section, Settings


class SettingError(Exception):
    """A value that its key does not take. The message gives the fix, and never the value."""


def of_project(project: str, name: str) -> str:
    return f"projects.{project}.{name}"


def project_in(key: str) -> str:
    """The project that a key belongs to, or an empty string."""
    section, _, rest = key.partition(".")
    return rest.rpartition(".")[0] if section == "projects" else ""


def outside_projects(section: Section, prefix: str = "") -> Iterator[str]:
    """Every key of the bot as a whole."""
    for name, value in section:
        if isinstance(value, Section):
            yield from outside_projects(value, f"{prefix}{name}.")
        else:
            yield prefix + name


def is_list(kind: type[Section], name: str) -> bool:
    return get_origin(kind.model_fields[name].annotation) is tuple


def as_text(value: object) -> str:
    """Text stays as it is, None is empty, and anything else is JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def value_of(settings: Settings, key: str) -> str:
    section, name = _locate(settings, key)
    return as_text(section.model_dump(mode="json", include={name})[name])


def is_set(settings: Settings, key: str) -> bool:
    """Whether the key was given a value, even one that equals its default."""
    section, name = _locate(settings, key)
    return name in section.model_fields_set


def with_value(settings: Settings, key: str, text: str) -> Settings:
    """A copy of `settings` with one value changed, validated as the file is.

    Raises `SettingError`.
    """
    before, name = _locate(settings, key)
    # A project's keys do not depend on each other, and one may name a file that has since gone.
    others = {} if isinstance(before, ProjectSettings) else before.model_dump()
    try:
        valid = before.model_validate(others | {name: _from_text(type(before), name, text)})
        after = before.model_copy(update={name: getattr(valid, name)})
        if project := project_in(key):
            changed = settings.model_copy(update={"projects": settings.projects | {project: after}})
        else:
            changed = settings.model_copy(update={key.partition(".")[0]: after})
        changed.check_consistency()
    except ValidationError as error:
        fix = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise SettingError(fix.replace("Input should be", "write")) from None
    except RuntimeError:  # pathlib's, on `~projects`
        raise SettingError('start a path in your home with "~/"') from None
    except ValueError as error:
        raise SettingError(str(error).removeprefix(f"{key}: ")) from None
    return changed


def _from_text(kind: type[Section], name: str, text: str) -> object:
    if is_list(kind, name):
        return json.loads(text)
    return None if not text and kind.model_fields[name].default is None else text


def _locate(settings: Settings, key: str) -> tuple[Section, str]:
    """The section that holds the key, and the key's name in it."""
    path, _, name = key.rpartition(".")
    project = project_in(key)
    section = settings.project(project) if project else getattr(settings, path, None)
    if not isinstance(section, Section) or name not in type(section).model_fields:
        raise SettingError("there is no such key")
    return section, name
