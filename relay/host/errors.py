"""How an operation on a machine fails."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
_Method = Callable[..., Awaitable[object]]


class HostError(Exception):
    """An operation on the machine failed or was refused. The message can be shown to the user."""


class TooLargeError(HostError):
    """A file is over the limit given. The text is its path."""


class HostAwayError(HostError):
    """A remote machine does not answer. The requested operation may still be running."""


class LostError(HostError):
    """A remote machine restarted during a run or a command, which ended it."""


@contextmanager
def as_host_error() -> Iterator[None]:
    """Turn the block's `OSError` into a `HostError`."""
    try:
        yield
    except OSError as error:
        raise HostError(str(error)) from error


def with_host_errors(cls: type[T]) -> type[T]:
    """Make a class's async methods raise `HostError` for an `OSError`, as a remote host's do."""
    for name, method in inspect.getmembers(cls, inspect.iscoroutinefunction):
        setattr(cls, name, _with_host_error(method))
    return cls


def _with_host_error(method: _Method) -> _Method:
    @functools.wraps(method)
    async def call(*positional: object, **named: object) -> object:
        with as_host_error():
            return await method(*positional, **named)

    return call
