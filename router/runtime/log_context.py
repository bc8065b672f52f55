"""Lets every log line say which task and iteration it is about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

subject: ContextVar[Mapping[str, object]] = ContextVar("subject", default=MappingProxyType({}))


@contextmanager
def bind(**ids: object) -> Iterator[None]:
    """Add these ids to every line that is logged inside the block."""
    token = subject.set(ids)
    try:
        yield
    finally:
        subject.reset(token)
