"""Renders untrusted Markdown: raw HTML stays text, nothing is loaded, and only safe links work."""

from __future__ import annotations

import html
import re
from functools import cache
from typing import TYPE_CHECKING

from bot.web import highlighting

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token
    from markupsafe import Markup

LONGEST = 200_000  # characters; a longer text is shown whole, as it was written
LONGEST_HIGHLIGHTED = 20_000  # characters in a code block; a longer one has no colours
HEADING_OFFSET = 2  # the page has the first two levels
_SAFE_LINK = re.compile(r"https?://|mailto:", re.I)
# CommonMark would not make `**注意：**内容` bold: it needs a space, which Chinese does not use.
_BOLD_BY_PUNCTUATION = re.compile(
    r"\*\*(?:[“‘（《「【][^*\n`]{1,200}|[^*\s`][^*\n`]{0,200}[，。：；！？、”’）》」】])\*\*"
)


def render(text: str) -> Markup:
    """Mask the text first."""
    from markupsafe import Markup

    if len(text) > LONGEST:
        return Markup('<p class="text">{}</p>').format(text)
    return Markup(f'<div class="prose">{_parser().render(text)}</div>')  # noqa: S704


def is_safe_link(address: str) -> bool:
    return bool(_SAFE_LINK.match(address))


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"html": False, "breaks": True, "highlight": _highlight})
    parser.inline.ruler.before("emphasis", "chinese_bold", _chinese_bold)
    parser.core.ruler.push("restrict", _restrict)
    return parser


def _highlight(code: str, language: str, _attributes: str) -> str:
    """A code block's content as HTML. If that is empty, the parser escapes the code itself."""
    if not language or len(code) > LONGEST_HIGHLIGHTED:
        return ""
    lines = highlighting.of_language(language, code.split("\n"))
    return "\n".join("".join(_span(style, text) for style, text in line) for line in lines)


def _span(style: str, text: str) -> str:
    return f'<span class="{style}">{html.escape(text)}</span>' if style else html.escape(text)


def _chinese_bold(state: StateInline, silent: bool) -> bool:
    found = _BOLD_BY_PUNCTUATION.match(state.src, state.pos, state.posMax)
    if silent or not found or (state.pos and _is_open(state)):
        return False
    limit = state.posMax
    state.pos, state.posMax = found.start() + 2, found.end() - 2
    state.push("strong_open", "strong", 1)
    state.md.inline.tokenize(state)
    state.push("strong_close", "strong", -1)
    state.pos, state.posMax = found.end(), limit
    return True


def _is_open(state: StateInline) -> bool:
    """Whether the asterisks here would close bold text that began earlier."""
    return state.src.count("**", 0, state.pos) % 2 == 1


def _restrict(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + HEADING_OFFSET)}"
        if style := token.attrs.pop("style", None):  # the pages' policy forbids inline styles
            token.attrSet("class", str(style).removeprefix("text-align:"))
        if token.children:
            token.children = [one for child in token.children for one in _without_image(child)]
            for link in (child for child in token.children if child.type == "link_open"):
                address = str(link.attrs["href"])
                link.attrs = {"href": address, "rel": "noreferrer"} if is_safe_link(address) else {}


def _without_image(token: Token) -> list[Token]:
    """An image becomes a link to it."""
    from markdown_it.token import Token

    if token.type != "image":
        return [token]
    address = str(token.attrs["src"])
    return [
        Token("link_open", "a", 1, attrs={"href": address}),
        Token("text", "", 0, content=token.content or address),
        Token("link_close", "a", -1),
    ]
