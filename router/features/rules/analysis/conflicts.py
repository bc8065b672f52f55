"""Finds the rules that a new one repeats or contradicts, without comparing it with each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from router.api import similarity
from router.features.rules import canon_fields, patterns
from router.features.rules.rule import Rule

SIMILAR = 0.8


def contradict(one: Rule, other: Rule) -> bool:
    """Whether one of them bans every way of doing what the other requires."""
    ban, step = (one, other) if one.kind == "ban" else (other, one)
    pattern = _banned(ban)
    if not (pattern and step.require and _share_scope(ban, step)):
        return False
    if not {ban.level_in(), step.level_in()} <= {"soft", "hard"}:
        return False
    examples = patterns.examples(step.require)
    if not ban.paths:  # a command may have other words around it, which get it past `^` or `$`
        examples = [*examples, *(f"x {example} x" for example in examples)]
    is_caught = bool(examples) and all(map(patterns.compiled(pattern).search, examples))
    return is_caught or pattern == step.require


class Index:
    """Rules by what they say and match. It only grows: `is_current` tells which still stand."""

    def __init__(self, rules: Iterable[Rule], is_current: Callable[[Rule], bool]) -> None:
        self._is_current = is_current
        self._texts, self._bans, self._steps = _PairIndex(), _PairIndex(), _PairIndex()
        self._by_matcher: dict[object, list[Rule]] = defaultdict(list)
        self._by_text: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            self.add(rule)

    def add(self, rule: Rule) -> None:
        self._texts.add(rule, rule.pairs)
        self._by_text[rule.text].append(rule)
        if not rule.is_advisory:
            self._by_matcher[rule.matcher].append(rule)
        if rule.require:
            self._steps.add(rule, _pairs_of_step(rule))
        elif _banned(rule):
            for pairs in _pairs_of_ban(rule):
                self._bans.add(rule, pairs)

    def with_text(self, text: str) -> Iterator[Rule]:
        return filter(self._is_current, self._by_text.get(text, ()))

    def contradicting(self, new: Rule) -> Iterator[Rule]:
        if new.require:
            found = self._bans.find(_pairs_of_step(new), lambda shared: [shared])
        elif _banned(new):
            found = chain.from_iterable(map(self._steps.containing, _pairs_of_ban(new)))
        else:
            return
        yield from (old for old in found if self._is_current(old) and contradict(old, new))

    def alike(self, new: Rule) -> Iterator[Rule]:
        """The rules in the same scope with this one's matcher, or nearly its text."""

        def sizes(shared: int) -> range:  # at which the Dice coefficient reaches SIMILAR
            return range(shared or 1, int(2 * shared / SIMILAR) - len(new.pairs) + 1)

        for found in (self._by_matcher.get(new.matcher, ()), self._texts.find(new.pairs, sizes)):
            yield from (old for old in found if self._is_current(old) and _share_scope(old, new))


class _PairIndex:
    """Rules, each with a set of character pairs.

    A group of rules is an integer with a bit for each, so one operation handles all of them.
    """

    def __init__(self) -> None:
        self._rules: list[Rule] = []
        self._by_pair: dict[str, int] = {}
        self._by_size: dict[int, int] = {}

    def add(self, rule: Rule, pairs: frozenset[str]) -> None:
        bit = 1 << len(self._rules)
        self._rules.append(rule)
        self._by_size[len(pairs)] = self._by_size.get(len(pairs), 0) | bit
        for pair in pairs:
            self._by_pair[pair] = self._by_pair.get(pair, 0) | bit

    def containing(self, pairs: frozenset[str]) -> Iterator[Rule]:
        return self._members(self._by_shared(pairs).get(len(pairs), 0))

    def find(self, pairs: frozenset[str], sizes: Callable[[int], Iterable[int]]) -> Iterator[Rule]:
        """The rules whose set has one of the `sizes` for the number of pairs that it shares."""
        found = 0
        for shared, group in self._by_shared(pairs).items():
            for size in sizes(shared):
                found |= group & self._by_size.get(size, 0)
        return self._members(found)

    def _by_shared(self, pairs: frozenset[str]) -> dict[int, int]:
        """All rules, grouped by how many of these pairs they have."""
        digits = [0] * len(pairs).bit_length()  # of every rule's count, in binary
        for pair in pairs:
            carry, place = self._by_pair.get(pair, 0), 0
            while carry:
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
        groups = {0: (1 << len(self._rules)) - 1}
        for place, digit in enumerate(digits):
            groups = {
                count + added: part
                for count, group in groups.items()
                for added, part in ((0, group & ~digit), (1 << place, group & digit))
                if part
            }
        return groups

    def _members(self, group: int) -> Iterator[Rule]:
        while group:
            lowest = group & -group
            yield self._rules[lowest.bit_length() - 1]
            group ^= lowest


def _share_scope(one: Rule, other: Rule) -> bool:
    first, second = one.front_matter, other.front_matter
    overlaps = one.covers(second.project) or not second.project
    return overlaps and not (first.superseded or second.superseded)


def _banned(rule: Rule) -> str:
    """A pattern for the commands or the paths that the rule bans outright, or empty."""
    match = rule.front_matter.match
    if rule.kind != "ban" or (match and rule.paths):
        return ""
    either = match or "|".join(f"(?:{one})" for one in _banned_patterns(rule))
    return either if len(either) <= patterns.MAX_PATTERN else ""


def _banned_patterns(rule: Rule) -> list[str]:
    if rule.front_matter.match:
        return [rule.front_matter.match]
    protected = map(canon_fields.path_pattern, rule.canon.protection_paths)
    return [*map(patterns.glob, rule.front_matter.paths), *protected]


def _pairs_of_ban(rule: Rule) -> list[frozenset[str]]:
    """For each thing that the rule bans, character pairs that it must have."""
    return [_pairs(words) for one in _banned_patterns(rule) for words in patterns.needed_words(one)]


def _pairs_of_step(rule: Rule) -> frozenset[str]:
    """The character pairs of what the rule requires, and of a ban with the same pattern."""
    return _pairs(chain(patterns.examples(rule.require), *patterns.needed_words(rule.require)))


def _pairs(words: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(similarity.bigrams, words))
