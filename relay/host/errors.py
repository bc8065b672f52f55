"""How an operation on a machine fails."""

from collections.abc import Iterator
from contextlib import contextmanager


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
