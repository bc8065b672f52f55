"""Compiles rules' patterns with RE2, which matches any pattern in linear time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import re2

MAX_PATTERN, MAX_PROGRAM = 2000, 10_000
_CHUNK = 250  # patterns per automaton, to stay within RE2's memory limit
_FLAG_END, _WORD_END = r"([^\w-]|$)", r"""([\s;&|)"']|$)"""
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]", re.S)
_OPTIONAL = re.compile(r".(?:[?*]|\{[\d,]*\})")
_OPTIONS = re2.Options()
_OPTIONS.log_errors, _OPTIONS.max_mem = False, 128 << 20


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:  # noqa: ANN401
    if len(pattern) > MAX_PATTERN:
        raise ValueError(f"the pattern is over {MAX_PATTERN} characters")
    try:
        found = re2.compile(f"(?m){pattern}", _OPTIONS)
    except re2.error as error:
        message = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise ValueError(f"{message} (RE2 syntax, with no look-around or backreference)") from None
    if found.programsize > MAX_PROGRAM:
        raise ValueError("the pattern is too complex; split it into several rules")
    return found


def escape(text: str) -> str:
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def literal(fragment: str) -> str:
    """A pattern that matches these words with any spacing, and only as whole words.

    So `npm` is not found in `pnpm`, nor `--force` in `--force-with-lease`, nor `rm -rf /`
    in `rm -rf /tmp/x`. `print()` stands for any call of `print`.
    """
    words = re.sub(r"(?<=\w)\(\)$", "(", fragment).split()
    start = r"\b" if re.match(r"\w", words[0][0], re.ASCII) else ""
    end = r"\b" if re.match(r"\w", words[-1][-1], re.ASCII) else ""
    if end and words[-1].startswith("--"):
        end = _FLAG_END
    elif words[-1] in (".", "..", "/", "~", "*"):
        end = _WORD_END
    return start + r"\s+".join(map(escape, words)) + end


def examples(pattern: str) -> list[str]:
    """A text for each alternative of a pattern made of plain words. Empty for any other."""
    found = []
    for branch in re.split(r"(?<!\\)\|", _without_ends(pattern)):
        spaced = re.sub(r"\\s[+*]?|\.[*+]", " ", re.sub(r"^\((?:\?:)?(.*)\)$", r"\1", branch))
        bare = re.sub(r"\\b|^\^|\$$", "", spaced)
        if not re.fullmatch(r"(?:\\\W|[^\\^$|?*+()\[\]{}])+", bare):
            return []
        found.append(re.sub(r"\\(.)", r"\1", bare))
    return found


def needed_words(pattern: str) -> list[list[str]]:
    """For each alternative, words that its every match contains, in some case. It may miss some."""
    if re.search(r"\\[xpPQ\d]", pattern):  # these escapes go on past their letter
        return [[]]
    plain, groups = _ESCAPE_OR_CLASS.sub(" ", pattern), 1
    while groups:
        plain, groups = re.subn(r"\([^()]*\)", " ", plain)
    return [re.findall(r"\w+", _OPTIONAL.sub(" ", branch)) for branch in plain.split("|")]


def _without_ends(pattern: str) -> str:
    return pattern.removeprefix("(?i)").replace(_FLAG_END, "").replace(_WORD_END, "")


def glob(pattern: str) -> str:
    """A pattern for a .gitignore-style glob, with `{a,b}`.

    `~/x` matches in any home directory, and `a/b` at any depth.
    """
    pieces = {"**/": "(?:.*/)?", "**": ".*", "*": r"[^/\n]*", "?": r"[^/\n]"}
    if re.fullmatch(r"([^{},]|\{[^{}]*\})*", pattern):
        pieces |= {"{": "(?:", ",": "|", "}": ")"}
    bare = re.sub(r"^(\./|~/|/)|/(\*\*)?$", "", pattern)
    body = re.sub(r"\*\*/|\*\*|[^\w/]", lambda m: pieces.get(m[0]) or re2.escape(m[0]), bare)
    return f"(?i){'^' if pattern.startswith('/') else '(?:^|/)'}{body}(?:/|$)"


class PatternSet:
    """Tries any number of patterns in one pass over a text."""

    def __init__(self, patterns: Sequence[tuple[str, str]]) -> None:
        """Takes (name, pattern) pairs. Calling the set returns the names that match."""
        self._sets = []
        for start in range(0, len(patterns), _CHUNK):
            chunk, automaton = patterns[start : start + _CHUNK], re2.Set.SearchSet(_OPTIONS)
            for _, pattern in chunk:
                automaton.Add(f"(?m){pattern}")
            automaton.Compile()
            self._sets.append((automaton, [name for name, _ in chunk]))

    def __call__(self, text: str) -> set[str]:
        data = text.encode(errors="replace")
        return {names[i] for automaton, names in self._sets for i in automaton.Match(data) or ()}
