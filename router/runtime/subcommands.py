"""Parses what follows a command's name, such as the `remove 3` of `!schedule remove 3`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from router.model import grammar


@dataclass(frozen=True)
class Subcommand:
    verb: str  # never a synonym; empty if only a number, or nothing, was typed
    operand: str = ""

    @property
    def number(self) -> int:
        return int(self.operand)


@dataclass(frozen=True)
class Subcommands:
    """The verbs of one command, listed by what follows them. A verb may be in several lists.

    Letter case, full-width forms and spacing make no difference. List the verb "" to accept an
    empty argument, or a number with no verb.
    """

    alone: Sequence[str] = ()
    with_number: Sequence[str] = ()
    with_name: Sequence[str] = ()  # the operand is the name's `grammar.key`
    with_text: Sequence[str] = ()  # the operand is the text as typed, stripped and never empty
    synonyms: Mapping[str, str] = field(default_factory=dict)  # other word -> verb
    number_prefix: str = "#?"  # a regular expression
    number_first: bool = False  # accept `3 off` as well as `off 3`

    def parse(self, argument: str) -> Subcommand | None:
        """The sub-command that `argument` spells, or None if it spells none of them."""
        for word, verb in self._spellings(self.with_text):
            if text := (grammar.after(word, argument) or "").strip():
                return Subcommand(verb, text)
        key = grammar.key(argument)
        for word, verb in self._spellings(self.alone):
            if key == word:
                return Subcommand(verb)
        number = self.number_prefix + r"(\d{1,9})"
        for word, verb in self._spellings(self.with_number):
            found = re.fullmatch(re.escape(word) + number, key)
            if not found and self.number_first:
                found = re.fullmatch(number + re.escape(word), key)
            if found:
                return Subcommand(verb, found[1])
        for word, verb in self._spellings(self.with_name):
            if key.startswith(word) and key != word:
                return Subcommand(verb, key.removeprefix(word))
        return None

    def _spellings(self, verbs: Sequence[str]) -> list[tuple[str, str]]:
        """Each word that may be typed for one of `verbs`, with that verb."""
        synonyms = [(word, verb) for word, verb in self.synonyms.items() if verb in verbs]
        return [(verb, verb) for verb in verbs] + synonyms
