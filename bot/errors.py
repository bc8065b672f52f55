"""Errors that end the program with a message rather than a traceback."""

from __future__ import annotations


class UserError(Exception):
    """A problem that the user must fix. The message says what it is and how to fix it."""


def first_of(error: BaseException) -> BaseException:
    """The first real exception inside any nested exception groups."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
