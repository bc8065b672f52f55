"""Splits text into search terms, because SQLite's tokenisers miss two-character Chinese words."""

from __future__ import annotations

import re
from hashlib import sha256

from router.api import grammar

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_RUN = re.compile(rf"([{_CJK}]+)|([^\W_{_CJK}]+)")
MAX_TERMS = 40
# Words to drop from a question. Group 1 keeps real words that merely contain one of them.
_QUESTION_WORDS = re.compile(
    r"(用[户例量]|[应调费引复禁启可信通]用|选项|[筛多单]选|在线|存在|目的|饱和|参与)"
    r"|为什么|为何|为啥|怎么样|怎么|如何|什么|哪些|哪个|是不是|有没有|而不是|还是|我们|咱们|当时|当初"
    r"|之前|后来|最后|选择|选用|决定|使用|采用|关于|一下|这个|那个|原因|[的了吗呢吧是用选和与在我你]"
    r"|(?<![a-z0-9])(why|what|how|when|where|which|who|(did|do|does|is|are|was|were|has|have|had)"
    r"(n['’]t)?|we|i|you|it|me|us|our|the|an?|this|that|there|be|been|not|should|would|can|tell"
    r"|of|to|in|on|at|by|as|for|from|with|and|or|over|about|instead|rather|than"
    r"|choose|chosen?|pick(ed)?|used?|using|decided?)(?![a-z0-9])"
)
# Terms match as beginnings of words, so `caching` finds `cache`. The s of `redis` is no ending.
_ENDING = re.compile(r"(?<=[a-z]{4})(ing|ed|(?<![isu])s)$")


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(max(1, len(run) - 1))]


def indexed(text: str) -> str:
    """The text to index: Chinese as overlapping character pairs, plus each run's last character."""
    runs = _RUN.findall(grammar.fold(text))
    return " ".join(word or " ".join([*_pairs(han), han[-1]]) for han, word in runs)


def project_word(project: str) -> str:
    """A single search term that stands for the project."""
    return "p" + sha256(project.encode()).hexdigest()[:16]


def all_of(typed: str) -> str:
    """An FTS5 query for every word typed, each as the beginning of a word."""
    runs = _RUN.findall(grammar.fold(typed))[:MAX_TERMS]
    terms = (f'"{" ".join(_pairs(han))}"' if han[1:] else f'"{han or word}"*' for han, word in runs)
    return " AND ".join(terms)


def words(typed: str) -> frozenset[str]:
    """The words that `all_of` looks for."""
    return frozenset(han or word for han, word in _RUN.findall(grammar.fold(typed))[:MAX_TERMS])


def subject(question: str) -> frozenset[str]:
    """The words that say what a question is about."""
    folded = grammar.fold(question)
    without_question_words = _QUESTION_WORDS.sub(lambda found: found[1] or " ", folded)
    runs = _RUN.findall(without_question_words) or _RUN.findall(folded)
    terms = [t for han, word in runs for t in (_pairs(han) if han else [_ENDING.sub("", word)])]
    return frozenset([term for term in terms if len(term) > 1][:MAX_TERMS] or terms[:MAX_TERMS])


def any_of(terms: frozenset[str]) -> str:
    return " OR ".join(f'"{term}"*' for term in sorted(terms))


def _pattern(term: str) -> str:
    word_start = "(?<![a-z0-9])" if term.isascii() else ""
    return word_start + re.escape(term)


def coverage(terms: frozenset[str], text: str) -> float:
    """The share of `terms` that the text has."""
    folded = grammar.fold(text)
    return sum(bool(re.search(_pattern(t), folded)) for t in terms) / len(terms) if terms else 0


def split_at(text: str, terms: frozenset[str]) -> list[str]:
    """The text in pieces, of which every second is one of `terms`."""
    longest_first = sorted(terms, key=len, reverse=True)
    return re.split(f"({'|'.join(map(_pattern, longest_first))})", text, flags=re.I)


def excerpt(text: str, terms: frozenset[str], length: int) -> str:
    """At most `length` characters around the first of `terms` in the text."""
    flat = " ".join(text.split())
    found = re.search("|".join(map(_pattern, sorted(terms))), flat, re.I)
    start = max(0, min((found.start() if found else 0) - length // 4, len(flat) - length))
    end = start + length
    return ("…" if start else "") + flat[start:end] + ("…" if end < len(flat) else "")
