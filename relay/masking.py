"""Keeps the configured secrets out of whatever is shown, logged or sent to another machine."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from pydantic import BaseModel

T = TypeVar("T")
HIDDEN = "[secret]"


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted(set(secrets), key=len, reverse=True)

    def __call__(self, value: T) -> T:
        """Text or bytes, or all the text inside a record."""
        result: Any = value
        if isinstance(value, tuple | list):
            result = type(value)(map(self, value))
        elif is_dataclass(value) and not isinstance(value, type):
            result = replace(value, **{f.name: self(getattr(value, f.name)) for f in fields(value)})
        elif isinstance(value, dict):
            result = {self(key): self(item) for key, item in value.items()}
        elif isinstance(value, BaseModel):
            result = value.model_copy(update={name: self(field) for name, field in value})
        elif type(value) is str:
            for secret in self._secrets:
                result = result.replace(secret, HIDDEN)
        elif isinstance(value, bytes):
            for secret in self._secrets:
                result = result.replace(secret.encode(), HIDDEN.encode())
        return cast(T, result)
