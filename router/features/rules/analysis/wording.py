"""Reads a rule's wording: its type, and the backticked fragments that it forbids or requires.

A wrong pattern is worse than none, so only a few plain forms of sentence give one.
"""

from __future__ import annotations

import re

from router.api import grammar
from router.features.rules import patterns

MAX_FRAGMENTS, MAX_FRAGMENT = 8, 100  # in one pattern, and characters in each
_FRAGMENT = re.compile(r"(?<![`｀])[`｀]+([^`｀\n]+)[`｀]+")
_PLACEHOLDER = re.compile(r"<[\w -]+>|\.\.\.|…")

# The expressions below read folded text, in which each fragment is a single backtick.
_BAN = (
    r"(?:禁止|禁用|[严嚴]禁|不[得要许許准]|不允[许許]|不可以|[请請切]勿|[绝絕]不(?:要|能|允[许許])?"
    r"|(?<![区特级分识类个告性差])[别別](?![的人名处])"
    r"|\b(?:never|(?:must|do|should) not|(?:do|must)n['’]t|forbidden|prohibited|banned)\b)"
)
_USE = r"(?:\b(?:use|using|run|running|call|execute|invoke)\b|使?用|[运運执執]行|[调調]用|跑)"
_FORBIDS = re.compile(rf"{_BAN}|不用|而不是")
_REQUIRES = re.compile(r"必[须須]|[务務]必|[铁鐵][则則律]|\b(?:must|always)\b")
_REMINDS = re.compile(rf"{_BAN} ?(?:forget|忘[记記了]*)")
_TITLE = re.compile(
    rf"[^\w`]*(?:strictly )?(?:{_BAN}|don['’]ts)(?:事[项項]| commands| {_USE}|{_USE})?[^\w`]*"
)
_FILLER = re.compile(
    r"\b(?:please|you|we|ever|directly|again|here|anywhere|at all|strictly|the|commands?"
    r"|in this (?:project|repo|repository|codebase))\b"
    r"|[这本]个?(?:项目|仓库)[里中]?|以后|今后|永远|千万|一律|绝对|直接|命令|请(?!勿)|再|了|都|【强制】"
)
_LIST = r"`(?: ?(?:,|、|/|,? ?(?:or|nor)|或者?) ?`)*"
_START, _END = r"(?:^[^\w`]*?|[,.;:!。—–] ?| - | and )", r"(?= ?(?:$|[,.;!。—–(]|- ))"
_PLAIN_BANS = (
    re.compile(rf"{_START}(?:{_BAN}|avoid|no) ?(?:{_USE}|事[项項])? ?:? ?({_LIST}){_END}"),
    re.compile(rf"{_USE} ?`,? ?(?:not|instead of|rather than|而不是|而非|不用) ?({_LIST}){_END}"),
    re.compile(rf"{_START}({_LIST}) (?:is|are) (?:forbidden|prohibited|banned){_END}"),
)
_EXCEPTION = re.compile(
    r"\b(?:unless|except\w*|if|when\w*|while|until|without|only|but|however|fine|ok|okay|allowed)\b"
    r"|除|如果|若|但|[仅僅只]|例外|可以|允[许許]"
)
_SCOPE = re.compile(
    r"\b(?:in|inside|outside|within|on|for|during|before|after|with|under|from|test\w*|production)\b"
    r"|[在时時中里裡内內前后後下]|[测測][试試]|生[产產]|[线線]上|[对對][于於]"
)
_STEP = re.compile(r"(?:\b(?:run|execute)\b|[运運执執]行|跑)(?:一[下遍次])? ?(`)(?! ?(?:or|或))")
_SKIPS = re.compile(rf"{_BAN} ?(?:skip|跳[过過]) ?(?={_USE}|`)")


def kind_of(text: str) -> str:
    """The type of rule that the text reads as: "ban", "gap", or empty for neither."""
    words = _REMINDS.sub(" must ", _words(text))
    return "ban" if _FORBIDS.search(words) else "gap" if _REQUIRES.search(words) else ""


def is_ban_title(text: str) -> bool:
    """Whether it says no more than that what follows is forbidden, as "Never:" does."""
    return bool(_TITLE.fullmatch(_words(text)))


def limits_scope(text: str) -> bool:
    """Whether it may confine what follows to some place, time or case."""
    words = _without_filler(text)
    return bool("`" in words or _SCOPE.search(words) or _EXCEPTION.search(words))


def forbidden(text: str) -> str:
    """A pattern for the fragments that the text forbids outright, or empty."""
    words, fragments = _without_filler(text), _fragments(text)
    found = next(filter(None, (form.search(words) for form in _PLAIN_BANS)), None)
    if not found:
        return sole_fragment(text) if words.strip(" .。!") == "`" else ""
    before, after = words[: found.start()], words[found.end() :]
    if _FORBIDS.search(before[-12:]) or _SCOPE.search(before) or _EXCEPTION.search(before + after):
        return ""
    if before.startswith("`") or _narrows(after):  # as in "`src/`: never `a`"
        return ""
    first, last = (words.count("`", 0, end) for end in found.span(1))
    banned = [fragment for fragment in fragments[first:last] if _is_literal(fragment)]
    pattern = "|".join(map(patterns.literal, banned[:MAX_FRAGMENTS]))
    # A ban on `pip install` would also catch the `uv pip install` that the text recommends.
    others = fragments[:first] + fragments[last:]
    return "" if not pattern or any(map(patterns.compiled(pattern).search, others)) else pattern


def required(text: str) -> str:
    """A pattern for the one command that the text says to run, or empty."""
    words = _SKIPS.sub(" run ", _REMINDS.sub(" ", _without_filler(text)))
    if words.strip(" .。!") == "`":
        return sole_fragment(text)
    steps = list(_STEP.finditer(words))
    if len(steps) != 1 or _FORBIDS.search(words) or _EXCEPTION.search(words[steps[0].end() :]):
        return ""
    before, after = words[: steps[0].start()], words[steps[0].end() :]
    # In "after you run `a`", the command is the occasion and not the step.
    if re.search(r"\b(?:after|before|when|if) ?$", before) or re.match(
        r" ?[之以]?[前后後时時]", after
    ):
        return ""
    fragment = _fragments(text)[words.count("`", 0, steps[0].start(1))]
    return patterns.literal(fragment) if _is_literal(fragment) else ""


def sole_fragment(text: str) -> str:
    """A pattern for the text's only fragment, whatever is said of it, or empty."""
    fragments = _fragments(text)
    is_usable = len(fragments) == 1 and _is_literal(fragments[0])
    return patterns.literal(fragments[0]) if is_usable else ""


def restore_dashes(text: str) -> str:
    """Undo a phone's autocorrection of `--force` to `—force`."""
    return re.sub(r"(?<!\S)[—–](?=[A-Za-z])", "--", text)


def _narrows(rest: str) -> bool:
    """Whether what follows a ban may limit it, as ", in tests" and "(on CI)" do."""
    clause = re.split(r"[.;。]", rest.lstrip(" ,(—–-"))[0]
    find_scope = _SCOPE.search if clause.startswith("`") else _SCOPE.match  # the list goes on
    return bool(find_scope(clause) or re.match(r" ?\((?! ?(?:use|prefer|改?用))", rest))


def _fragments(text: str) -> list[str]:
    return [restore_dashes(found.strip()) for found in _FRAGMENT.findall(text)]


def _is_literal(fragment: str) -> bool:
    """Whether it can be looked for as it stands, unlike `.` or `git push <remote>`."""
    has_word = re.search(r"[^\W_]{2}", fragment)
    return bool(has_word) and len(fragment) <= MAX_FRAGMENT and not _PLACEHOLDER.search(fragment)


def _words(text: str) -> str:
    prose = _FRAGMENT.split(text)[::2]
    return " ` ".join(re.sub(r"[`*]", "", grammar.fold(part)) for part in prose)


def _without_filler(text: str) -> str:
    spaced = " ".join(_FILLER.sub("", _words(text)).split())
    return re.sub(r" (?=[,.;:!。、])", "", spaced)
