"""Turns dataclasses into stored JSON and back, under names that outlast any renaming in the code.

A class that is stored among others has a tag. A field is stored under its name, unless it is
annotated with `stored_as`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def dump(value: object, only: set[str] | None = None) -> dict[str, Any]:
    """Convert to JSON values under stored names. `only` selects fields by Python name."""
    kind: type = type(value)
    fields: dict[str, Any] = _adapter(kind).dump_python(
        value, mode="json", by_alias=True, include=only
    )
    return fields


def load(kind: type[T], fields: object) -> T:
    value: T = _adapter(kind).validate_python(fields)
    return value
