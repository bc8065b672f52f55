"""Shape Markdown so that Discord accepts it and a phone can read it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

_SMALLEST_LIMIT = 32
_PHONE_COLUMNS = 40
_ZERO_WIDTH_SPACE = "\u200b"

_LEAD = r"[ \t>]{0,40}(?:(?:[-*+]|\d{1,9}[.)]) {1,4})?"
_OPENER = re.compile(
    rf"^(?P<lead>{_LEAD})(?P<marker>`{{3,}}+(?!.*`)|~{{3,}})"
    r"(?: *+(?P<language>[\w+#.-]{1,32})(?![\w+#.-]))?(?P<extra>.*)\n?",
    re.MULTILINE,
)
# Whatever follows a cut starts a line, where a stray run of backticks would become a fence.
_NO_FENCE = rf"(?!{_LEAD}(?:```|~~~))"
_LOOKAHEAD = 64
_CUTS = (
    re.compile(r"\n[ \t\r]*\n"),
    re.compile(r"\n"),
    re.compile(rf"[ \t，。、；：！？…](?![”’）」』》]){_NO_FENCE}"),
    # Anywhere but inside an accented letter or a joined emoji.
    re.compile(rf"[^\u200d](?![\u0300-\u036f\u200d\ufe0f\U0001f3fb-\U0001f3ff]){_NO_FENCE}"),
)

_INLINE_CODE = re.compile(r"(?<!`)(?P<ticks>`++)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)")
_CELL_TOKEN = re.compile(rf"\\.|{_INLINE_CODE.pattern}|\|")
_STYLED = re.compile(rf"\\(?P<escaped>[\\|*_`])|{_INLINE_CODE.pattern}|\*\*(?P<bold>\S.*?)\*\*")
_RULE = re.compile(r":?-+:?")
_SPECIAL = re.compile(r"[\\*_~|`\[\]<]|:(?=//)")
_LINE_MARK = re.compile(r"^([ \t]*)(?=[-+#>])|^([ \t]*\d+)(?=[.)](?!\S))", re.MULTILINE)


def width(text: str) -> int:
    """Length in UTF-16 units, which is safe whichever way Discord counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    """The text within `limit`, ending in an ellipsis if it was cut."""
    if width(text) <= limit:
        return text
    return _head(text, limit - 1) + "…" if limit > 0 else ""


def code(text: str) -> str:
    """One line of inline code, whatever the text holds."""
    line = " ".join(text.splitlines()) or " "
    return f"`` {_break_backticks(line, run=2)} ``" if "`" in line else f"`{line}`"


def block(text: str, language: str = "") -> str:
    """A code block that the text cannot end, although Discord ends one at any three backticks."""
    language = re.sub(r"[^\w+#.-]", "", language)
    body = _break_backticks(text, run=3).removesuffix("\n")
    return f"```{language}\n{body}\n```"


def plain(text: str) -> str:
    """The text escaped so that Discord shows it as typed."""
    # Addresses are escaped too: inside a live link Discord would show the backslashes.
    return _LINE_MARK.sub(r"\g<0>\\", _SPECIAL.sub(r"\\\g<0>", text))


def quote(text: str) -> str:
    """The text as a block quote."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def split(text: str, limit: int = 2000) -> list[str]:
    """Messages that each fit `limit`, are not blank and close every code block they open."""
    if limit < _SMALLEST_LIMIT:
        raise ValueError(f"a limit of {limit} leaves no room between code fences")
    found = list(spans(text))
    if (
        text.strip()
        and width(text) <= limit
        and all(span.closed_text == span.text for span in found)
    ):
        return [text]
    parts: list[str] = []
    draft = ""
    for span in found:
        if width(draft + span.closed_text) <= limit:
            draft += span.closed_text
            continue
        # A block that one message can hold moves there whole, so that it can be copied.
        moves = span.opener is not None and width(span.closed_text) <= limit
        if moves or not draft.strip() or width(draft) > limit // 3:
            parts.append(draft)
            draft = ""
        *full, draft = _divide(span, draft, limit)
        parts += full
    return [part.strip() for part in (*parts, draft) if part.strip()]


def readable_tables(text: str) -> str:
    """The text with its tables, which Discord does not draw, as code blocks or bullets."""
    return "".join(
        span.text if span.opener else "\n".join(_rewrite_tables(span.text.split("\n")))
        for span in spans(text)
    )


def _head(text: str, limit: int) -> str:
    """The longest start of `text` whose `width` is within `limit`."""
    units = text[:limit].encode("utf-16-le", "surrogatepass")[: 2 * limit]
    head = text[: len(units.decode("utf-16-le", "surrogatepass"))]
    return head if width(head) <= limit else head[:-1]


def _break_backticks(text: str, run: int) -> str:
    """Put zero-width spaces into every sequence of `run` or more backticks."""
    return re.sub(rf"`{{{run},}}", lambda ticks: _ZERO_WIDTH_SPACE.join(ticks[0]), text)


@dataclass(frozen=True)
class Span:
    """A stretch of prose, or one code block if it has an opener."""

    body: str
    opener: re.Match[str] | None = None
    closer: str = ""

    @property
    def text(self) -> str:
        return self.opener[0] + self.body + self.closer if self.opener else self.body

    @property
    def closed_text(self) -> str:
        """The text, with a closing fence added if the code block lacks one."""
        if self.opener is None or self.closer:
            return self.text
        return _with_closing(self.text, _closing(self.opener["lead"], self.opener["marker"]))


def spans(text: str) -> Iterator[Span]:
    """The text as alternating prose and fenced code blocks."""
    start = 0
    while opener := _OPENER.search(text, start):
        yield Span(text[start : opener.start()])
        lead, marker = opener["lead"].expandtabs(4), opener["marker"]
        # A fence indented well past its opener is part of the code, as in a docstring.
        indent = f"[ \t{'>' if '>' in lead else ''}]{{0,{len(lead) + 3}}}"
        pattern = re.compile(rf"^{indent}{marker[0]}{{{len(marker)},}}+(?=[ \t\r]*$)", re.MULTILINE)
        closer = pattern.search(text, opener.end())
        end, start = closer.span() if closer else (len(text), len(text))
        yield Span(text[opener.end() : end], opener, text[end:start])
    yield Span(text[start:])


def _closing(lead: str, marker: str) -> str:
    return "\n" + re.sub(r"[^>\t]", " ", lead) + marker


def _divide(span: Span, draft: str, limit: int) -> Iterator[str]:
    """The span as messages, the first of which continues `draft`."""
    body, opening, closing, reopening, reclosing = span.body, "", "", "", ""
    if opener := span.opener:
        # Discord trims a message, so a fence that starts one loses its indent.
        lead = opener["lead"] if draft else opener["lead"].lstrip()
        marker, language = opener["marker"], opener["language"] or ""
        opening = lead + opener[0].removeprefix(opener["lead"])
        if width(opening + _closing(lead, marker)) > limit // 2:
            # The fences would crowd out the code, so what they say becomes its first line.
            marker = marker[: max(3, limit // 10)]
            spilled, language = (language, "") if width(language) > limit // 5 else ("", language)
            info = (lead + spilled + opener["extra"]).strip()
            body = f"{info}\n{body}" if info else body
            lead, opening = "", f"{marker}{language}\n"
        quotes = "> " if ">" in lead else ""
        closing, reclosing = _closing(lead, marker), _closing(quotes, marker)
        reopening = f"{quotes}{marker}{language}\n"
        body = body.removesuffix("\n")
    start = _cut(body, 0, limit - width(draft + opening + closing))
    yield draft + opening + _with_closing(body[:start], closing)
    while start < len(body):
        end = _cut(body, start, limit - width(reopening + reclosing))
        if body[start:end].strip() or not opener:
            yield reopening + _with_closing(body[start:end], reclosing)
        start = end


def _with_closing(piece: str, closing: str) -> str:
    return piece.removesuffix("\n") + closing if closing else piece


def _cut(text: str, start: int, room: int) -> int:
    """The best index at which to end a piece that begins at `start` and fits `room`."""
    end = start + len(_head(text[start : start + room], room))
    if end == len(text):
        return end
    # The patterns look ahead, so they are run on more text than a piece may take.
    for pattern in _CUTS:
        cuts = pattern.finditer(text, start + (end - start) // 4, end + _LOOKAHEAD)
        if last := max((cut.end() for cut in cuts if cut.end() <= end), default=0):
            return last
    return end


def _rewrite_tables(lines: list[str]) -> Iterator[str]:
    index = 0
    while index < len(lines):
        line = lines[index]
        rows = _table_at(lines, index)
        if not rows:
            yield line
            index += 1
            continue
        lead = line.removesuffix(line.lstrip(" \t>"))
        yield from (lead + row for row in _grid(rows) or _bullets(rows))
        index += len(rows) + 1


def _table_at(lines: list[str], index: int) -> list[list[str]]:
    """The header and rows of the table that starts on this line, if one does."""
    rows = takewhile(bool, (_cells(lines[number]) for number in range(index, len(lines))))
    header, rule = next(rows, []), next(rows, [])
    if not rule or len(rule) != len(header) or not all(map(_RULE.fullmatch, rule)):
        return []
    columns = zip_longest(header, *rows, fillvalue="")
    return [list(row) for row in zip(*columns, strict=True)]


def _cells(line: str) -> list[str]:
    line = line.lstrip(" \t>").rstrip()
    pipes = [token.start() for token in _CELL_TOKEN.finditer(line) if token[0] == "|"]
    if not pipes:
        return []
    cells = [line[a + 1 : b] for a, b in pairwise([-1, *pipes, len(line)])]
    # The pipes at the start and the end of a row are optional.
    start, end = 0 if cells[0] else 1, None if cells[-1] else -1
    return [cell.strip() for cell in cells[start:end]]


def _grid(rows: list[list[str]]) -> list[str]:
    """The table aligned in a code block, unless it would wrap or its links would stop working."""
    rows = [[_unstyled(cell) for cell in row] for row in rows]
    sizes = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    if sum(sizes) + 2 * (len(sizes) - 1) > _PHONE_COLUMNS:
        return []
    rows.insert(1, ["-" * size for size in sizes])
    grid = "\n".join("  ".join(map(_pad, row, sizes)).rstrip() for row in rows)
    return [] if "://" in grid else block(grid).split("\n")


def _bullets(rows: list[list[str]]) -> list[str]:
    header, *body = [[_INLINE_CODE.sub(_unescape_pipes, cell) for cell in row] for row in rows]
    if not body:
        return [f"- {name}" for name in header if name]
    # The first heading names the groups rather than a value, so it is said once, in small print.
    lines = [f"-# {header[0]}"] if header[0] else []
    for title, *values in body:
        if title:
            lines.append(title if "**" in _INLINE_CODE.sub("", title) else f"**{title}**")
        lines += [
            f"- {name}: {value}".rstrip() if name else f"- {value}"
            for name, value in zip(header[1:], values, strict=True)
            if name or value
        ]
        lines.append("")
    return lines[:-1]


def _unescape_pipes(inline_code: re.Match[str]) -> str:
    # Only a table needs a pipe in code escaped; anywhere else the backslash would show.
    return inline_code[0].replace("\\|", "|")


def _unstyled(cell: str) -> str:
    def content(styled: re.Match[str]) -> str:
        if styled["code"]:
            return styled["code"].replace("\\|", "|")
        return styled["escaped"] or _unstyled(styled["bold"])

    return _STYLED.sub(content, cell)


def _pad(cell: str, size: int) -> str:
    return cell + " " * (size - columns(cell))


def columns(text: str) -> int:
    """The width on a screen, where a Chinese character takes two columns."""
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in ("W", "F") else 1 for char in visible)
