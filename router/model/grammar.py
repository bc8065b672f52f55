"""Matches typed commands and names leniently. A request's own text is never changed."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable

_INVISIBLE = "\ufeff\u200b\u200c\u200d\u2060"
_SIMPLIFIED = str.maketrans(
    "綁項專疊繼續狀態會話幫許總絕構錄認棄", "绑项专迭继续状态会话帮许总绝构录认弃", _INVISIBLE
)
_WRAPPING = " `'\"“”‘’<>《》〈〉「」『』【】[]()*"


def fold(text: str) -> str:
    """Normalise width, case, traditional characters and spacing, for comparison."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_SIMPLIFIED)
    return " ".join(plain.split())


def is_blank(text: str) -> bool:
    """Whether the text is empty, or only a full stop or an exclamation mark."""
    return fold(text) in ("", "。", ".", "!")


def after(word: str, text: str) -> str | None:
    """What follows `word` in `text`, untouched, or None if `text` does not begin with it."""
    wanted = word.replace(" ", "")
    for end, character in enumerate(text, 1):
        if not wanted.startswith(folded := fold(character)):
            return None
        if not (wanted := wanted[len(folded) :]):
            runs_on = re.fullmatch(r"[a-z][a-z0-9]", word[-1] + fold(text[end : end + 1]))
            return None if runs_on else text[end:]
    return None


def strip_separator(rest: str) -> str:
    """The text after a command's word, less the one separator between them."""
    return re.sub(r"\A(\r\n|\s)", "", rest)


def first_line(rest: str) -> tuple[str, str]:
    """Split into the first line and the rest. A blank rest comes back empty."""
    line, _, later = rest.partition("\n")
    return line, later if later.strip() else ""


def clean_name(text: str) -> str:
    """Strip the quotes, brackets and punctuation that were typed around a name."""
    plain = unicodedata.normalize("NFKC", text).translate(dict.fromkeys(map(ord, _INVISIBLE)))
    return plain.strip().lstrip(":").rstrip("。.").strip(_WRAPPING)


def key(text: str) -> str:
    """A comparison key that is equal for two spellings of one name."""
    return fold(clean_name(text)).replace(" ", "")


def pick(text: str, names: Iterable[str]) -> str | None:
    """The one of `names` that `text` spells, preferring an exact match."""
    matching = [name for name in names if key(name) == key(text)]
    return min(matching, key=lambda name: name != clean_name(text), default=None)


def nearest(text: str, names: Iterable[str]) -> tuple[str, ...]:
    """The five names that are most like `text`."""
    wanted = key(text)[:100]
    ranked = sorted(names, key=lambda n: -difflib.SequenceMatcher(None, wanted, key(n)).ratio())
    return tuple(ranked[:5])
