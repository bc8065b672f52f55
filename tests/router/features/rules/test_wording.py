import pytest

from router.features.rules import patterns
from router.features.rules.analysis import wording
from router.features.rules.importing.blocks import statements


@pytest.mark.parametrize(
    ("text", "caught", "spared"),
    [
        ("FORBIDDEN: `pip install`", "pip install x", "pip list"),
        ("Never use `npm` or `yarn`.", "yarn add x", "pnpm add x"),
        ("Use `pnpm`, not `npm`", "npm i", "pnpm i"),
        ("Don't run `make all` directly - it is slow", "make all", "make"),
        ("Never use `git add .`", "git add . && ls", "git add .gitignore"),
        ("never `rm -rf /`", "rm -rf /", "rm -rf /tmp/x"),
        ("Do not call `print()`; use `log.info`", "print(1)", "pprint(1)"),
        ("`sudo` is forbidden", "sudo ls", "ls"),
        ("统一用 `uv`，禁止使用 `pip`、`conda`。", "conda list", "uv sync"),
        ("记住，以后别再用｀npm｀了", "npm i", "pnpm i"),
        ("用 `pnpm`，不用 `npm`", "npm i", "pnpm i"),
        ("用 `pnpm` 而不是 `npm`", "npm i", "pnpm i"),
    ],
)
def test_an_outright_ban_gives_a_pattern_for_what_it_bans(text, caught, spared):
    search = patterns.compiled(wording.forbidden(text)).search
    assert search(caught)
    assert not search(spared)


@pytest.mark.parametrize(
    "text",
    [
        "Never swallow errors; always log them with `log.Error`",
        "always use `pnpm`",
        "Don't forget to run `make fmt`",
        "Never skip `pytest`",
        "Never edit `uv.lock`",
        "Never use `sleep` in tests",
        "Never use `sleep`, `time` in tests",
        "`legacy/`: never use `async`",
        "In migrations, never use `DROP`",
        "Never use `eval`, on the server",
        "Never run `git push`. It is fine if I ask.",
        "Never `pip install`; use `uv pip install`",
        "Do not use `yarn` instead of `npm`",
        "Never run `git push <remote>`",
        "Never use `Base` classes",
        "不要吞掉异常，用 `log.Error` 记录",
        "别忘了跑 `pytest`",
        "不用运行 `make lint`，CI 会跑。",
        "这里不用 `await`",
        "生产环境禁止使用 `DEBUG`",
        "禁止使用 `any`，除非有注释",
    ],
)
def test_any_other_wording_gives_no_pattern(text):
    assert wording.forbidden(text) == ""


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("after editing `schema.sql`, run `make`", r"\bmake\b"),
        ("改了 `schema.sql` 别忘了跑 `make`", r"\bmake\b"),
        ("never skip `pytest`", r"\bpytest\b"),
        ("after you run `make`, read the log", ""),
        ("运行 `make` 之后看日志", ""),
        ("never run `make` twice", ""),
        ("tell me when `schema.sql` changes", ""),
    ],
)
def test_only_the_command_to_run_is_required(text, pattern):
    assert wording.required(text) == pattern


def test_markdown_is_read_as_whole_blocks():
    found = statements(
        "Never commit generated\r\nfiles.\n\n~~~\nnever code\n~~~\n\n    never code\n\n"
        "<!-- never a comment -->\n\n- [ ] **Never** use\n  `a**bc`\n\n"
        "Every change must have:\n- a test\n- a note\n\n"
        "## 禁止事项\n- `sudo`\n\n## In tests\n- Never use `sleep`\n\n"
        "## Other\nalways ask\n§\nnever guess\n\n| a | b |\n|-|-|\n| CI | never `curl` |\n"
    )
    assert [(s.kind, s.text, s.match) for s in found] == [
        ("ban", "Never commit generated files.", ""),
        ("ban", "Never use `a**bc`", r"\ba\*\*bc\b"),
        ("gap", "Every change must have: a test; a note", ""),
        ("ban", "禁止事项: `sudo`", r"\bsudo\b"),
        ("ban", "Never use `sleep`", ""),
        ("gap", "always ask", ""),
        ("ban", "never guess", ""),
        ("ban", "CI | never `curl`", ""),
    ]


def test_a_ban_with_an_exception_below_it_gives_no_pattern():
    [found] = statements("- Never use `sleep`\n  - Exception: timeouts")
    assert found.match == ""


async def test_remember_makes_no_pattern_of_what_the_text_recommends(rules):
    rule = (await rules.say("!remember --hard never swallow errors; use `log.Error`")).rule
    assert rule.is_advisory


async def test_a_scan_names_a_file_that_is_not_utf8(rules):
    (rules.root / "notes").mkdir()
    (rules.root / "notes/CLAUDE.md").write_bytes("禁止使用 `npm`".encode("gbk"))
    notice = await rules.say("!scan")
    assert (notice.why, notice.file) == ("not_utf8", str(rules.root / "notes/CLAUDE.md"))


async def test_a_scan_says_when_it_has_more(rules):
    rules.files["CLAUDE.md"] = "".join(f"- never `tool{n}`\n" for n in range(31))
    assert (await rules.say("!scan")).why == "more_to_scan"
    assert [rule.match for rule in (await rules.say("!scan")).rules] == [r"\btool30\b"]
