"""Asks questions on the terminal, or reads their answers from a script."""

from __future__ import annotations

import getpass
import signal
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TypeVar

from bot.errors import UserError
from bot.render.catalogue import Catalogue

T = TypeVar("T", bound=str)


class InputEndedError(UserError):
    def __init__(self) -> None:
        super().__init__("The input ended before the last answer. No config was written.")


def ask(prompt: str, *, hidden: bool = False) -> str:
    read = getpass.getpass if hidden and sys.stdin.isatty() else input
    # The event loop's own handler would leave Ctrl-C waiting until the line is finished.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        answer = read(f"{prompt} ")
        answer.encode()
    except EOFError:
        raise InputEndedError from None
    except KeyboardInterrupt:
        print()  # or the shell's prompt would follow ours
        raise
    except UnicodeError:
        raise UserError("That answer is not UTF-8. Set the terminal to UTF-8.") from None
    finally:
        signal.signal(signal.SIGINT, handler)
    if not sys.stdin.isatty():
        print()
    return answer.lstrip("\ufeff").strip()


def choose(
    translate: Catalogue,
    key: str,
    choices: Sequence[T],
    other_names: Mapping[str, T] | None = None,
    **fields: object,
) -> T:
    """Ask until one of `choices` is picked, by number or by name. The first is the default."""
    known = {"": choices[0], **(other_names or {})}
    for number, choice in enumerate(choices, 1):
        known[str(number)] = known[choice.lower()] = choice
    while (answer := _normalized(ask(f"\n{translate(key, **fields)}"))) not in known:
        print(translate("init.no_choice", last=len(choices)))
    return known[answer]


def is_yes(answer: str) -> bool:
    return _normalized(answer) in ("y", "yes", "是", "好")


def _normalized(answer: str) -> str:
    return unicodedata.normalize("NFKC", answer).lower()
