"""Rewrites Markdown that Discord cannot show into Markdown that it can. Code is unchanged."""

from __future__ import annotations

import re

from bot.render import markdown

RULE = "─" * 12
_LEAD = r"(?P<lead>[ \t>]*)"
_TARGET = r"<(?P<angled>[^<>\n]*)>|(?P<bare>(?:[^\s()]|\([^\s()]*\))+)"
_TITLE = r"""(?:[ \t]+(?:"[^"\n]*"|'[^'\n]*'))?"""
_DEFINITION = re.compile(
    rf"^ {{0,3}}\[(?P<name>[^\]^\n]+)\]:[ \t]*(?:{_TARGET}){_TITLE}[ \t]*$", re.M
)
_CODE = r"(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`)"
_INLINE = re.compile(
    rf"\\.|{_CODE}"
    r"|!?\[(?P<text>(?:[^\[\]\n]|\[[^\[\]\n]{0,200}\]){0,500})\]"
    rf"(?:\([ \t]*(?:{_TARGET}){_TITLE}[ \t]*\)|\[(?P<name>[^\[\]\n]{{0,100}})\])"
    r"|(?P<tag></?(?:br|details|summary|kbd|b|strong) ?/?>)"
)
_TAGS = {"br": "\n", "details": "", "summary": "**", "kbd": "`", "b": "**", "strong": "**"}
_LINES = (
    (rf"^{_LEAD}#{{4,6}}[ \t]+(?P<title>.*?)(?:[ \t]+#+)?[ \t]*$", None),
    (r"^(?P<title>[^\s>#-][^\n]*)\n={3,}[ \t]*$", r"# \g<title>"),
    (rf"^{_LEAD}(?P<mark>[-*_])(?: *(?P=mark)){{2,}}[ \t]*$", rf"\g<lead>{RULE}"),
    (rf"^{_LEAD}\+ ", r"\g<lead>- "),
    (rf"^{_LEAD}(?P<number>\d{{1,9}})\) ", r"\g<lead>\g<number>. "),
    (rf"^{_LEAD}(?P<item>[-*]|\d{{1,9}}\.) +\[[xX]\] ", r"\g<lead>\g<item> ✅ "),
    (rf"^{_LEAD}(?P<item>[-*]|\d{{1,9}}\.) +\[ \] ", r"\g<lead>\g<item> ⬜ "),
    (r"^> *\[!(?P<kind>[A-Z]+)\][ \t]*$", r"> **\g<kind>**"),
)


def to_discord(text: str) -> str:
    spans = list(markdown.spans(text.replace("\r\n", "\n")))
    prose = "\n".join(span.body for span in spans if not span.opener)
    targets = {found["name"].lower(): _target(found) for found in _DEFINITION.finditer(prose)}
    return "".join(_code(span) if span.opener else _prose(span.body, targets) for span in spans)


def _code(span: markdown.Span) -> str:
    """Fence a block with three backticks, the only fence that Discord knows, and keep it whole."""
    assert span.opener
    lead, language = span.opener["lead"], span.opener["language"] or ""
    if span.opener["marker"] == "```" and "```" not in span.body:
        return span.text
    opening, _, rest = markdown.block(span.body, language).partition("\n")
    indent = re.sub(r"[^>\t]", " ", lead)
    return f"{lead}{opening}\n{rest.removesuffix('```')}{indent}```"


def _prose(text: str, targets: dict[str, str]) -> str:
    for pattern, replacement in _LINES:
        text = re.sub(pattern, replacement or _bold_heading, text, flags=re.M)
    return _INLINE.sub(lambda found: _inline(found, targets), text)


def _bold_heading(found: re.Match[str]) -> str:
    return f"{found['lead']}**{found['title'].replace('**', '')}**"


def _inline(found: re.Match[str], targets: dict[str, str]) -> str:
    if tag := found["tag"]:
        return _TAGS[tag.strip("</ >")]
    if (text := found["text"]) is None:  # code, or an escaped character
        return found[0]
    is_reference = found["name"] is not None
    target = targets.get((found["name"] or text).lower()) if is_reference else _target(found)
    if not target:  # such as `rows[0][1]`
        return found[0]
    if re.match(r"https?://", target, re.I):
        # Discord draws no link whose text is empty or an address.
        return f"[{text}]({target})" if text and "://" not in text else target
    if not re.search(r"[./#:]", target):  # such as `handlers[0](event)`
        return found[0]
    if target.startswith("#"):
        return text
    shown = markdown.code(target)
    return shown if text.strip("`") in ("", target) else f"{text} ({shown})"


def _target(found: re.Match[str]) -> str:
    return found["bare"] or found["angled"].replace(" ", "%20")
