"""Markdown that a model wrote is rendered, and can neither run nor load anything."""

import html
import re

import pytest

from bot.web import prose


def test_a_heading_a_table_code_and_a_link_are_rendered():
    page = prose.render(
        "# Done\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n```py\nx < 1\n```\n[docs](https://x.test/a)"
    )
    assert "<h3>Done</h3>" in page and '<td class="right">2</td>' in page
    assert '<pre><code class="language-py">' in page and '<span class="mi">1</span>' in page
    assert '<a href="https://x.test/a" rel="noreferrer">docs</a>' in page


@pytest.mark.parametrize("language", ["html", "Python", "console", "raw", "no-such", '"><b>', ""])
def test_a_code_block_keeps_its_text_whatever_language_it_names(language):
    code = '\n<script>alert("&amp;")</script>\n\n\t中文 </code></pre>\n'

    page = prose.render(f"```{language}\n{code}```")

    [content] = re.findall("<pre><code[^>]*>(.*?)</code></pre>", page, re.S)
    assert html.unescape(re.sub("</?span[^>]*>", "", content)) == code
    assert "<script" not in page and "<b>" not in page


def test_a_very_long_code_block_has_no_colours():
    assert "<span" not in prose.render("```py\n" + "x = 1\n" * 4000 + "```")


def test_html_stays_text_and_an_image_becomes_a_link():
    page = prose.render("<script>1</script> <img src=x>\n\n![chart](https://x.test/c.png)")
    assert "&lt;script&gt;1" in page and "<img" not in page
    assert '<a href="https://x.test/c.png" rel="noreferrer">chart</a>' in page


@pytest.mark.parametrize(
    "address",
    [
        "javascript:alert(1)",
        "JaVa&#115;cript:alert(1)",
        "data:image/png;base64,AA",
        "file:///a",
        "vscode://a",
        "//x.test",
        "/sign-in",
        "src/a.py",
    ],
)
def test_only_web_and_mail_links_work(address):
    page = prose.render(f"[label]({address}) ![label]({address}) <{address}>")
    assert "href" not in page and "src=" not in page and "label" in page


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**注意：**先备份", "<strong>注意：</strong>先备份"),
        ("点**“保存”**即可", "点<strong>“保存”</strong>即可"),
        ("**甲**和乙，**丙**", "<strong>甲</strong>和乙，<strong>丙</strong>"),
        ("`**注意：**先`", "<code>**注意：**先</code>"),
    ],
)
def test_bold_works_beside_chinese_punctuation(text, expected):
    assert expected in prose.render(text)


def test_a_text_over_the_limit_is_shown_whole_as_written():
    assert "# a &lt;b&gt;</p>" in prose.render("x" * prose.LONGEST + "\n# a <b>")
