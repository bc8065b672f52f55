"""Parses the flags and text of `!remember`, `!monitor` and `!rules`, as typed on a phone."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field

from router.api import grammar, seconds
from router.features.rules.analysis import wording
from router.features.rules.rule import KINDS, LEVELS, iso_time

MAX_TEXT = 4000
_FLAG = re.compile(r"[\s\u200b\ufeff]*[-－—–]{1,2}([a-zａ-ｚ]+)[=＝]?", re.I)
_VALUE = re.compile(
    r"""\s*(?:"([^"]*)"|'([^']*)'|[“”＂]([^“”＂]*)[“”＂]|[‘’]([^‘’]*)[‘’]|「([^」]*)」|`([^`]*)`"""
    r"""|([^\s"'“”＂‘’「`]\S*))"""
)
_NEVER_SAY = re.compile(
    r"\s*(?:(?:never|do not|don['’]t) say|(?:[别別]|不[要许許准]|禁止)再?[说說])\s*[`｀]", re.I
)
_WITH_VALUE = ("match", "require", "reply", "fix", "path", "expires")
_UNITS = {"天": "d", "小时": "h", "分钟": "m"}


class BadFlagError(ValueError):
    """The text is the flag, as it was typed."""


@dataclass
class RuleOptions:
    text: str = ""
    kind: str = ""
    fields: dict[str, object] = field(default_factory=dict)  # None removes one


def read(typed: str, now: float) -> RuleOptions:
    """Parse the leading flags. The rest is the rule's text, which may itself mention `--hard`."""
    options, position = RuleOptions(), 0
    values: dict[str, list[str]] = {}
    is_about_reply = False
    while flag := _FLAG.match(typed, position):
        name, position = grammar.fold(flag[1]), flag.end()
        if name in LEVELS:
            options.fields["level"] = name
        elif name in KINDS:
            options.kind = name
        elif name == "global":
            options.fields["project"] = None
        elif name == "reply" and any(p.match(typed, position) for p in (_FLAG, _NEVER_SAY)):
            is_about_reply = True
        elif name in _WITH_VALUE and (found := _VALUE.match(typed, position)):
            values.setdefault(name, []).extend(filter(None, found.groups()))
            position = found.end()
        else:
            raise BadFlagError(flag[0].strip())
    for name, given in values.items():
        options.fields |= _fields(name, given, now)
    options.text = typed[position:].strip()
    if len(options.text) > MAX_TEXT:
        raise ValueError(f"a rule's text may have {MAX_TEXT} characters")
    if is_about_reply:
        options.fields["reply"] = _reply_pattern(options)
    return options


def _reply_pattern(options: RuleOptions) -> object:
    """The pattern for a `--reply` with no value: that of `--match`, or the words not to say."""
    pattern = options.fields.pop("match", "")
    if not pattern and _NEVER_SAY.match(options.text):
        pattern = wording.sole_fragment(options.text)
    if not pattern:
        raise BadFlagError("--reply")
    return pattern


def _fields(flag: str, values: list[str], now: float) -> dict[str, object]:
    if flag == "fix":
        return {"correction_template": " ".join(values) or None}
    if flag == "path":
        paths = [unicodedata.normalize("NFKC", value) for value in values]
        return {"paths": paths or None, "protection_paths": None}
    if flag == "expires":
        span = re.sub("|".join(_UNITS), lambda unit: _UNITS[unit[0]], "".join(values[-1:]))
        return {
            "expires_at": None if grammar.key(span) == "never" else iso_time(now + seconds(span))
        }
    return {flag: "|".join(map(wording.restore_dashes, values)) or None}
