"""Finds well-known kinds of token by their form. RE2 keeps the time linear in the text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

Span = tuple[int, int]

# Not inside a word. An escape such as `\n` or `%20` does not count as part of one.
_START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})"
_END = r"(?:$|[^A-Za-z0-9])"
_BREAK = r"(?:[\s>+\-\"',]|\\[nr])"  # between the lines of a key: in a quote, a diff or a string
_ARMOR = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"

# In each pattern, the one group is the secret.
_CERTAIN = (
    r"(gh[pousr]_[A-Za-z0-9]{20,})",
    r"(github_pat_\w{22,})",
    r"(gl(?:pat|rt|dt|ptt|oas|cbt)-[\w-]{20,}(?:\.\w\w\.\w{9})?)",
    r"(sk-ant-[a-z]+\d\d-[\w-]{8,})",
    r"([sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,})",
    r"(xox[abeprs]-\d[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,})",
    r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})",
    r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/([\w-]{30,})",
    r"(GOCSPX-[\w-]{20,}|ya29\.[\w.-]{30,})",
    r"(pypi-Ag[\w-]{30,})",
    r"(eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*)",
    r"(SG\.[\w-]{22}\.[\w-]{43}|AGE-SECRET-KEY-1[A-Z0-9]{50,})",
    _START + r"(sk-[A-Za-z0-9]{32,}[\w-]*|sk-(?:ant|proj|svcacct|admin|or-v1|kimi)-[\w-]{20,})",
    _START + r"((?:AKIA|ASIA)[A-Z0-9]{16})" + _END,
    _START + r"(AIza[\w-]{35})" + _END,
    _START + r"((?:npm|hf|gsk|r8|dop_v1|shpat|sbp)_[A-Za-z0-9]{30,})",
    _START + r"(LTAI[A-Za-z0-9]{12,20}|AKID[A-Za-z0-9]{32})" + _END,  # Alibaba, Tencent
    _START + r"([MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,})",  # Discord
    _START + r"([0-9a-f]{32}\.[A-Za-z0-9]{16})" + _END,  # Zhipu
    r"(\d{8,10}:AA[\w-]{33})",  # Telegram
    # The end may have been cut off.
    rf"(-----BEGIN {_ARMOR}(?:{_BREAK}+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*)*"
    rf"(?:{_BREAK}*[A-Za-z0-9+/=]{{16,}})+(?:(?:{_BREAK}*[A-Za-z0-9+/=]+){{0,2}}"
    rf"{_BREAK}*-----END {_ARMOR})?)",
    # A password may hold an `@`. One that starts like `$PASSWORD` or `<password>` is a placeholder.
    r"://[\w.%+~@-]*:([^\s/?#\"'`<>${*\[\x80-\xff][^\s/\"'`<>\x80-\xff]*)@[\w\[]",
)
# These also fit ordinary names and code, so they count only if they look random.
_POSSIBLE = (
    _START + r"((?:sk|xai|pplx)-[\w-]{20,})",
    r"(?:Bearer|Authorization: (?:Basic|token)) ([\w.~+/-]{20,}=*)",
    r"(?i:(?:api|access|secret|private)[_-]?key|secret|token|password)[\"']? ?[=:] ?[\"']?"
    r"([\w+/-]{16,}=*)",
)
_RUN = re.compile(rb"[A-Za-z0-9]{16,}")
_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_READABLE = re.compile(rb"(?=.*[aeiouyAEIOU])(?!.*[^aeiouyAEIOU]{5})[A-Za-z][a-z]{2,}")

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1  # a file need not be text
_ANY = re2.compile("|".join(_CERTAIN + _POSSIBLE).encode(), _OPTIONS)


@cache
def _each() -> list[tuple[Any, bool]]:
    """Each pattern, and whether it is certain. Compiled late, since most texts match none."""
    return [(re2.compile(one.encode(), _OPTIONS), one in _CERTAIN) for one in _CERTAIN + _POSSIBLE]


def find(data: bytes) -> Iterator[Span]:
    """Yield the spans of tokens in `data`. They may overlap, and are not sorted."""
    if not _ANY.search(data):
        return
    for pattern, is_certain in _each():
        position = 0
        while found := pattern.search(data, position):
            start, position = found.span(1)
            if is_certain or random_runs(data[start:position]):
                yield start, position


def random_runs(data: bytes) -> list[bytes]:
    """Return long alphanumeric runs that look random, unlike a name such as `getUserAccount2`."""
    return [run for run in _RUN.findall(data) if _looks_random(run)]


def _looks_random(run: bytes) -> bool:
    words = _WORD.findall(run)
    readable = sum(len(word) for word in words if _READABLE.fullmatch(word))
    is_hex = not run.lower().strip(b"0123456789abcdef")
    numbers = sum(word.isdigit() for word in words)
    is_scattered = numbers >= (2 if run.islower() else 3)
    return len(words) > 1 and (is_hex or is_scattered or readable < 0.65 * len(run))
