"""Errors that end the program with a message rather than a traceback."""

from __future__ import annotations


class UserError(Exception):
    """Something that the user must mend. The text says what, and how."""


def first_of(error: BaseException) -> BaseException:
    """The error itself, out of the task groups that it came up through."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
