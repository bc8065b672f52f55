"""Markdown reaches Discord whole, within its limits and readable on a phone."""

import re
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.render.markdown import block, clip, code, plain, quote, readable_tables, split, width
from bot.surfaces.discord.formatting.dialect import RULE, to_discord

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
parser = MarkdownIt()


def strings(*pieces, size=40):
    return st.lists(st.sampled_from(pieces), max_size=size).map("".join)


noise = strings(
    *"`~|\\*_#->[]<.1a字😀 \t\r\n", "```", "~~~", "\n```", "\n~~~", "- ", "x" * 30, "\n\n", size=80
)
prose = strings("word", " ", "中文。", "😀", "\nline", "\n\nnext", "x" * 50, "a ``` b")
fenced = st.builds(
    "{0}{1}\n{2}\n{0}".format,
    st.sampled_from(["```", "````", "~~~"]),
    st.sampled_from(["", "py", "js title=" + "t" * 90]),
    prose,
)
documents = st.lists(prose.map("p{}".format) | fenced, max_size=6).map("\n".join)
limits = st.integers(32, 200)


def is_balanced(part):
    """An open block would swallow whatever comes after it."""
    return parser.parse(part.strip() + "\n\nafter")[-1].type == "paragraph_close"


def blocks(parts):
    return [token for part in parts for token in parser.parse(part) if token.type == "fence"]


def test_width_counts_an_emoji_twice_and_a_han_character_once():
    assert [width(text) for text in ("", "a字", "😀", "\ud800")] == [0, 2, 2, 1]


def test_clipping_marks_the_cut_and_never_halves_a_character():
    assert [clip("a😀😀", limit) for limit in range(6)] == ["", "…", "a…", "a…", "a😀…", "a😀😀"]


@pytest.mark.parametrize("text", ["", " \n\t", "\n" * 5000])
def test_blank_text_needs_no_message(text):
    assert split(text) == []


@pytest.mark.parametrize("text", [" hi\n", "字" * 2000, "a\r\n```py\r\nx\r\n````\r\n", "```a```"])
def test_text_that_fits_is_unchanged(text):
    assert split(text) == [text]


@pytest.mark.parametrize(
    ("head", "gap", "tail"),
    [
        ("a" * 20, "\n\n", "b" * 10 + "\n" + "c" * 20),
        ("a" * 20, "\n", "b" * 10 + " " + "c" * 20),
        ("a" * 20, " ", "b" * 30),
        ("字" * 20 + "。", "", "字" * 30),
        ("a" * 37, "", "👩\u200d💻"),
    ],
)
def test_a_cut_falls_at_the_most_natural_break(head, gap, tail):
    assert split(head + gap + tail, 40) == [head, tail]


def test_a_line_without_breaks_fills_each_message():
    assert [len(part) for part in split("字" * 5000)] == [2000, 2000, 1000]


@pytest.mark.parametrize("marker", ["```", "`````", "~~~"])
def test_a_long_block_is_reopened_with_its_language_and_keeps_its_indents(marker):
    body = "".join(f"    value_{number} = compute({number})\n" for number in range(300))
    parts = split(f"Here:\n{marker}python\n{body}{marker}\nDone.")
    assert parts[0].startswith(f"Here:\n{marker}python\n")
    assert parts[-1].endswith(f"{marker}\nDone.")
    assert all(map(is_balanced, parts))
    assert {token.info for token in blocks(parts)} == {"python"}
    assert "".join(token.content for token in blocks(parts)) == body


@pytest.mark.parametrize(
    ("opening", "lead"),
    [("1. Run\n   ", "   "), ("- a\n  - b\n    ", "    "), ("- ", "  "), ("> ", "> ")],
)
def test_a_block_in_a_list_or_a_quote_is_closed_in_its_place(opening, lead):
    parts = split(f"{opening}```sh\n" + f"{lead}make all\n" * 50 + f"{lead}```", 100)
    assert all(part.count("```") == 2 and is_balanced(part) for part in parts)
    assert sum(token.content.count("make all") for token in blocks(parts)) == 50


def test_a_block_that_one_message_can_hold_is_not_cut():
    listing = "```\n" + "line\n" * 18 + "```"
    assert split(f"Copy this:\n{listing}", 100) == ["Copy this:", listing]


@pytest.mark.parametrize("inner", ["```\n", "~~~~\n", "        ````\n"])
def test_a_fence_that_is_part_of_the_code_does_not_close_it(inner):
    assert split(f"````md\n{inner}") == [f"````md\n{inner}````"]


def test_an_absurd_info_string_becomes_code_rather_than_being_lost():
    parts = split(f"```py {'z' * 5000}\nbody\n```")
    assert all(width(part) <= 2000 and part.startswith("```py\n") for part in parts)
    assert re.sub(r"\s", "", "".join(t.content for t in blocks(parts))) == "z" * 5000 + "body"


def test_a_long_gap_after_a_block_does_not_glue_text_to_its_fence():
    assert split("```\na\n```" + "\n" * 300 + "after", 100) == ["```\na\n```", "after"]


def test_a_limit_too_small_for_fences_is_refused():
    with pytest.raises(ValueError, match="no room"):
        split("text", 5)


@seeded
@given(documents, limits)
def test_every_part_is_balanced(text, limit):
    assert all(map(is_balanced, split(text, limit)))


@seeded
@given(noise | documents, limits)
def test_parts_fit_are_not_blank_and_lose_nothing(text, limit):
    parts = split(text, limit)
    assert all(part.strip() and width(part) <= limit for part in parts)
    sent = iter("".join(parts))
    assert all(char in sent for char in re.sub(r"[\s`~]", "", text))


@pytest.mark.parametrize("unit", ["字", "`", "a\n\n", "```\n" + "a\n" * 20])
def test_a_megabyte_takes_moments(unit):
    text = unit * (1_000_000 // len(unit)) + "end"
    started = time.process_time()
    assert split(readable_tables(text))
    assert time.process_time() - started < 10


def test_a_narrow_table_is_aligned_with_han_characters_counted_twice():
    table = "前\n| 名称 | n |\n|:--|--:|\n| **a** | `x|y` |\n| 登录页 | 1\\|2 |\n后"
    assert readable_tables(table) == (
        "前\n```\n名称    n\n------  ---\na       x|y\n登录页  1|2\n```\n后"
    )


def test_a_wide_table_becomes_a_group_of_bullets_for_each_row():
    long = "很" * 20
    table = f"方案 | 优点 | 命令\n-|-|-\nA | {long} | `a \\| b`\n**B** | x\\|y | `c|d` | extra"
    assert readable_tables(table) == (
        f"-# 方案\n**A**\n- 优点: {long}\n- 命令: `a | b`\n\n"
        "**B**\n- 优点: x\\|y\n- 命令: `c|d`\n- extra"
    )


def test_a_table_with_links_keeps_them_tappable():
    assert readable_tables("||b|\n|-|-|\n|1|https://a.b|") == "**1**\n- b: https://a.b"


def test_a_table_stays_inside_its_list_item():
    assert readable_tables("- x\n  |a|\n  |-|\n  |1|") == "- x\n  ```\n  a\n  -\n  1\n  ```"


@pytest.mark.parametrize(
    "text", ["```\n|a|b|\n|-|-|\n```", "~~~\n|a|\n|-|", "a | b\n---", "|a|b|\n|-|\n", "a|b\r\nc|d"]
)
def test_what_is_not_a_table_is_untouched(text):
    assert readable_tables(text) == text


@seeded
@given(st.integers(1, 5), st.lists(st.integers(1, 6), max_size=4), st.integers(0, 20))
def test_no_cell_is_lost_even_from_ragged_rows(columns, lengths, size):
    rows = [
        [f"<{r}.{c}{'字' * size}>" for c in range(n)] for r, n in enumerate([columns, *lengths])
    ]
    lines = [f"|{'|'.join(row)}|" for row in (rows[0], ["-"] * columns, *rows[1:])]
    result = readable_tables("\n".join(lines))
    assert "|" not in result
    assert all(cell in result for row in rows for cell in row)


@seeded
@given(noise)
def test_inline_code_stays_one_piece_of_code(text):
    [token] = parser.parseInline(code(text))[0].children
    assert token.type == "code_inline"
    assert token.content.replace("\u200b", "").split() == text.split()
    assert not re.search("```|[\r\n]", code(text))


@seeded
@given(noise, noise)
def test_nothing_breaks_out_of_a_block(text, language):
    result = block(text, language)
    assert "```" not in result[1:-1]
    assert result.replace("\u200b", "").split("\n", 1)[1] == text.removesuffix("\n") + "\n```"


@seeded
@given(noise.map(lambda text: " ".join(text.split())))
@example("1.")
def test_an_escaped_title_reads_as_typed(title):
    inline = [child for token in parser.parse(plain(title)) for child in token.children or []]
    assert all(token.type == "text" for token in inline)
    assert "".join(token.content for token in inline) == title


def test_the_marks_that_only_discord_knows_are_escaped_too():
    assert plain("-# ||a|| <@1> http://a_b") == r"\-# \|\|a\|\| \<@1> http\://a\_b"
    assert plain("v1.2 登录-重构 #3") == "v1.2 登录-重构 #3"


def test_a_quote_marks_every_line():
    assert quote("a\n\nb\n") == "> a\n> \n> b"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("#### 结论 ##\r\n###### **b**\n### c\n####d", "**结论**\n**b**\n### c\n####d"),
        ("Title\n=====\na\n\n---\n* * *\n___", f"# Title\na\n\n{RULE}\n{RULE}\n{RULE}"),
        ("- [x] a\n  * [ ] b\n+ [X] c\n1) [ ] d", "- ✅ a\n  * ⬜ b\n- ✅ c\n1. ⬜ d"),
        ("~~~py\n#### x\n~~~\nb", "```py\n#### x\n```\nb"),
        ("- a\n  ~~~\n  x\n  ~~~", "- a\n  ```\n  x\n  ```"),
        ("````md\n```\n````", "```md\n`\u200b`\u200b`\n```"),
        ("见[登录](src/a.py#L3)和[`b.py`](b.py)", "见登录 (`src/a.py#L3`)和`b.py`"),
        (
            "![shot](out/a.png) [top](#top) [m](mailto:a@b.c)",
            "shot (`out/a.png`) top m (`mailto:a@b.c`)",
        ),
        (
            '![](https://a.b/c.png) [d](https://a.b/d_(e) "T")',
            "https://a.b/c.png [d](https://a.b/d_(e))",
        ),
        ("[d][1]\n\n[1]: https://a.b", "[d](https://a.b)\n\n[1]: https://a.b"),
        ("<details><summary>Log</summary>a<br/>b</details>", "**Log**a\nb"),
        ("> [!NOTE]\n> a", "> **NOTE**\n> a"),
    ],
)
def test_what_discord_does_not_draw_is_rewritten(written, shown):
    assert to_discord(written) == shown


@pytest.mark.parametrize(
    "text",
    [
        "```\n#### a\n---\n- [x] [b](c.py) <br>\n```",
        "`[a](b.py)` and `` <br> `` and rows[0][1] and handlers[0](event)",
        "[a](https://a.b) <https://a.b> -# small ~~gone~~ **bold** a --- b",
        plain("#### [a](b.py)\n---\n+ a\n1) b <br>"),
    ],
)
def test_code_escaped_text_and_what_discord_draws_are_left_alone(text):
    assert to_discord(text) == text


@pytest.mark.parametrize("unit", ["[", "[a](", "[a]((", "`", "#### ", "-", " ", "> ", "<"])
def test_rewriting_takes_moments_whatever_the_text(unit):
    assert to_discord(f"a\n{unit * 100_000}b")
