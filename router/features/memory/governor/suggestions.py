"""The edits that are proposed for a memory file.

No model reads the entries, so only a repetition is proposed for removal. For anything else the
entries are shown, and the user picks.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import combinations

from router.api import grammar, similarity
from router.features.memory import files, screening
from router.features.memory.store import FileName
from router.features.proposals.proposal import CatalogueText, Proposal

SIMILAR = 0.6
MAX_OPTIONS = 8
# Wide on purpose: a wrong match only means that an entry gets no button.
_RESTRICTION = re.compile(
    r"[不别別勿禁莫没沒未无無须須只仅僅免绝絕拒慎⛔🚫❌]|务必|一定|除非|先|才|杜|远离|红线"
    r"|n['’]t(?![a-z])|(?<![a-z])(no|not|never|none|nothing|nobody|neither|nor|cannot|dont|must"
    r"|only|avoid\w*|forb[ia]d\w*|prohibit\w*|ban|banned|disallow\w*|refrain|without|unless|until"
    r"|off|alone|away|out of|stop|frozen|untouch\w*|readonly|ask|approval|permission)(?![a-z])"
)


def is_restriction(entry: str) -> bool:
    """Whether the entry has a word that may forbid or limit something."""
    return bool(_RESTRICTION.search(grammar.fold(entry)))


def is_repetition(one: str, other: str) -> bool:
    """Whether they differ only in spacing or a final full stop. Case counts: `-d` is not `-D`."""

    def words(entry: str) -> list[str]:
        return re.sub(r"(?<=\w)[.。]$", "", entry).split()

    return words(one) == words(other)


def suggest_edits(
    file: FileName, entries: Sequence[str], identifiers: Mapping[str, str], dead: Sequence[str]
) -> Iterator[Proposal]:
    """Proposals for repeats, `dead` links, project details and similar entries. None share one."""
    left = list(entries)
    for pair in combinations(entries, 2):
        if set(pair) <= set(left) and is_repetition(*pair):
            left = [entry for entry in left if entry not in pair]
            yield _proposal(file, CatalogueText("evidence.repeated"), pair, new=pair[0])
    for entry in _removable([entry for entry in left if entry in dead]):
        left.remove(entry)
        yield _proposal(file, CatalogueText("evidence.file_gone"), [entry], options=[entry])
    for entry in list(left):
        project = screening.project_in(entry, identifiers)
        if project and file == "MEMORY.md" and not is_restriction(entry):
            left.remove(entry)
            evidence = CatalogueText("evidence.names_project", {"project": project})
            yield _proposal(file, evidence, [entry], options=[entry], project=project)
    for pair in combinations(list(left), 2):
        is_alike = similarity.score(*map(similarity.bigrams, pair)) >= SIMILAR
        if is_alike and set(pair) <= set(left) and (options := _removable(pair)):
            left = [entry for entry in left if entry not in pair]
            stays = "".join(entry for entry in pair if entry not in options)
            yield _proposal(file, CatalogueText("evidence.worded_alike"), pair, options, stays)


def make_room(file: FileName, entries: Sequence[str], evidence: CatalogueText) -> Proposal | None:
    """Let the user pick one of the longest entries to remove. None if none can be offered."""
    if not (options := sorted(_removable(entries), key=len, reverse=True)[:MAX_OPTIONS]):
        return None
    return _proposal(file, evidence, options, options, target="room")


def _removable(entries: Sequence[str]) -> list[str]:
    return [entry for entry in dict.fromkeys(entries) if not is_restriction(entry)]


def _proposal(
    file: FileName,
    evidence: CatalogueText,
    old: Sequence[str],
    options: Sequence[str] = (),
    new: str = "",
    *,
    project: str = "",
    target: str = "",
) -> Proposal:
    """`old` has the entries that it concerns, and `new` the one of them that stays in any case."""
    text = files.SEPARATOR.join(old)
    change = {"book": file, "old": text, "new": new, "project": project}
    target = f"{file}:{target or sha256(text.encode()).hexdigest()[:8]}"
    return Proposal("governor", target, evidence, "memory", change, tuple(options))
