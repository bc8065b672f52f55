"""Turns dataclasses into stored JSON and back, under names that outlast any renaming in the code.

A class that is stored among others has a tag. A field is stored under its name, unless it is
annotated with `stored_as`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass
from functools import cache
from typing import Any, ClassVar, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class Tagged:
    """The base of notices and events: frozen dataclasses that are stored under a tag.

    There are hundreds, so they share the methods that `dataclass` would compile for each at start.
    """

    tag: ClassVar[str]

    @classmethod
    def _register(cls, tag: str, by_tag: dict[str, Any]) -> None:
        assert tag not in by_tag
        cls.tag = tag
        cls.__doc__ = cls.__doc__ or tag  # or `dataclass` builds one from the signature, slowly
        by_tag[tag] = dataclass(eq=False, repr=False)(cls)

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):  # only `__init__` sets a field, and only once
            raise FrozenInstanceError(f"cannot assign to field {name!r}")
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.tag, *vars(self).values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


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
