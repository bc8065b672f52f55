"""Picks the paragraphs, list items and table rows of a Markdown file that read like rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from router.features.rules.analysis import wording

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MIN_TEXT, MAX_TEXT = 4, 1000  # characters
_LISTS = ("bullet_list", "ordered_list")
_ENTRY_SEPARATOR = re.compile(r"^§\s*$", re.M)  # in a memory file
_MARKUP = re.compile(r"(`[^`]*`)|\*\*|^\[[ xX]\] ")
_SENTENCE_END = re.compile(r"(?<=[。！？])|(?<=[.!?]) (?=[A-Z])")
_UNPARSED_ITEM = re.compile(r"\n(?=\d+、|[•・·])")


@dataclass(frozen=True)
class Statement:
    kind: str
    text: str
    match: str


def statements(markdown: str) -> list[Statement]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    parser = MarkdownIt().enable("table").disable("inline")
    root = SyntaxTreeNode(parser.parse(_ENTRY_SEPARATOR.sub("", markdown)))
    found = []
    for block, is_general in _blocks(root.children, "", is_general=True):
        is_whole = len(block) <= MAX_TEXT
        for text in [block] if is_whole else _SENTENCE_END.split(block):
            if MIN_TEXT <= len(text) <= MAX_TEXT and (kind := wording.kind_of(text)):
                is_sure = kind == "ban" and is_general and is_whole
                found.append(Statement(kind, text, wording.forbidden(text) if is_sure else ""))
    return found


def _blocks(
    nodes: list[SyntaxTreeNode], title: str, *, is_general: bool
) -> Iterator[tuple[str, bool]]:
    """Each block's text, and whether nothing above it limits where it applies.

    `title` is a heading or an introduction such as "Never:", which the items below it continue.
    """
    headings: dict[str, bool] = {}  # whether each open one limits the scope, by its tag
    above = ""  # the text that the next list belongs to
    for node in nodes:
        is_open = is_general and not any(headings.values())
        if node.type == "heading":
            above = _text(node)
            headings = {tag: limits for tag, limits in headings.items() if tag < node.tag}
            headings[node.tag] = wording.limits_scope(above)
        elif node.type == "paragraph":
            above = _text(node)
            yield from _paragraph(node, title, is_general=is_open)
        elif node.type in _LISTS:
            lead = above.rstrip(":： ") if wording.is_ban_title(above) else ""
            is_open = is_open and not wording.limits_scope(above)
            for item in node.children:
                yield from _blocks(item.children, lead, is_general=is_open)
        elif node.type == "blockquote":
            yield from _blocks(node.children, "", is_general=is_open)
        elif node.type == "table":
            rows = (row for part in node.children[1:] for row in part.children)
            yield from ((" | ".join(map(_text, row.children)), False) for row in rows)


def _paragraph(node: SyntaxTreeNode, title: str, *, is_general: bool) -> Iterator[tuple[str, bool]]:
    text, following = _text(node), node.next_sibling
    if wording.is_ban_title(text):
        return
    if text.endswith((":", "：")):  # it is incomplete without what follows
        if following and (rest := _continuation(following)):
            yield f"{text} {rest}", False
        return
    if following and following.type in _LISTS and wording.limits_scope(_continuation(following)):
        is_general = is_general and node.level == 0  # an item's own items may be its exceptions
    for part in map(_plain, _UNPARSED_ITEM.split(node.children[0].content)):
        yield f"{title}: {part}" if title and not wording.kind_of(part) else part, is_general


def _continuation(node: SyntaxTreeNode) -> str:
    """A list or a one-line code block, as the end of a sentence."""
    if node.type in _LISTS:
        return "; ".join(map(_text, node.children))
    is_one_line = node.type == "fence" and "\n" not in node.content.strip()
    return f"`{node.content.strip()}`" if is_one_line else ""


def _text(node: SyntaxTreeNode) -> str:
    return " ".join(_plain(part.content) for part in node.walk() if part.type == "inline")


def _plain(source: str) -> str:
    return _MARKUP.sub(r"\1", " ".join(source.split()))
