"""A rule from Canon means here what it meant there, also one that is stored already."""

import pytest

from router.features.rules.enforcement import prompt
from router.features.rules.notices import RuleOffered, RulesImported, RulesLeftOut
from router.features.rules.rule import parse
from tests.bot.test_wording import renderer
from tests.router.features.rules.test_import_export import take, zipped

STORY = "上周迁移跑到一半，订单表少了三列。"
GUARD = "detector: path_write\nprotection_paths: ['/Desktop/', '/桌面/']"


def canon_file(fields="level: soft", heading="迁移前先备份", fix="先运行 pg_dump。", story=STORY):
    front_matter = f"keywords: [没备份, A.B, x]\n{fields}\ncorrection_template: |\n  {fix}"
    return f"---\n{front_matter}\n---\n\n# {heading}\n\n{story}\n"


async def system_prompt(rules):
    await rules.task()
    return rules.harness.host.runs[-1].spec.system


@pytest.mark.parametrize("folder", ["ban", "gap", "lazy", "meta"])
async def test_claude_is_given_the_heading_and_the_correction_before_the_story(rules, folder):
    await take(rules, zipped({f"{folder}/b.md": canon_file()}))
    line = f"- b: 迁移前先备份 | What to do: 先运行 pg_dump。 Background: {STORY}"
    assert line in await system_prompt(rules)
    assert (await rules.rule("b")).text.startswith("迁移前先备份")


async def test_long_stories_give_way_so_that_every_instruction_fits(rules):
    for n in range(65):
        file = canon_file(heading=f"规则{n}号", fix=f"做法{n}号", story=STORY * 50)
        rules.write(f"rules/ban/b{n}.md", file)
    given = await system_prompt(rules)
    assert all(f"规则{n}号 | What to do: 做法{n}号" in given for n in range(65))
    assert 0 < given.count("Background:") < 65 and not rules.thread.all(RulesLeftOut)


async def test_a_heading_or_a_correction_alone_is_an_instruction(rules):
    rules.write("rules/ban/a.md", "# Never deploy on Friday\n")
    rules.write("rules/ban/b.md", "---\ncorrection_template: Ask first\n---\n")
    await rules.say('!remember --fix "say what you ran" no vague answers')
    given = await system_prompt(rules)
    assert "- a: Never deploy on Friday\n- b: Ask first\n" in given
    assert "- r1: no vague answers | What to do: say what you ran" in given


async def test_rules_with_one_story_and_different_headings_both_come_in(rules):
    files = {
        "ban/a.md": canon_file(story="见上"),
        "ban/b.md": canon_file(heading="别删表", story="见上"),
    }
    assert await take(rules, zipped(files)) == RulesImported(2, 2, 0, 0, 0)


async def test_a_detectors_conditions_are_stated(rules):
    tools = "required_tools: ['skill_view::db', 'terminal::pg_dump']"
    rules.write("rules/gap/a.md", canon_file(f"detector: toolseq\ntriggers: [迁移, SQL]\n{tools}"))
    rules.write("rules/meta/b.md", canon_file("detector: output\nrequired_pattern: '^备份：'"))
    rules.write("rules/gap/off.md", canon_file("level: meta", heading="只是偏好"))
    given = await system_prompt(rules)
    assert "when the request mentions: 迁移, SQL." in given and "must match: ^备份：" in given
    assert "the skill db, the command pg_dump" in given and "只是偏好" not in given


async def test_protected_paths_are_parts_of_an_absolute_path_and_stop_the_write(rules):
    rules.write("rules/lazy/desk.md", canon_file(GUARD))
    stopped = [
        rules.call("Write", file_path="/Users/li/Desktop/a.md", content="x"),
        "echo x > ~/Desktop/a.md",
        "cp a.md ~/桌面/",
    ]
    allowed = [rules.call("Write", file_path="desktop/main.js", content="x"), "cat ~/Desktop/a.md"]
    replies = await rules.task(*stopped, *allowed)
    assert [bool(reply.deny) for reply in replies] == [True, True, True, False, False]
    assert "迁移前先备份" in replies[0].deny and "pg_dump" in replies[0].deny


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        (r"\.env$", "api/.env"),
        ("^db/", "db/a.sql"),
        ("~/.ssh", "/home/li/.ssh/config"),
        ("*.pem", "keys/a.pem"),
    ],
)
async def test_a_protected_path_is_a_pattern_or_else_a_glob(rules, entry, path):
    rules.write("rules/ban/p.md", f"---\nlevel: hard\nprotection_paths: ['{entry}']\n---\nno")
    calls = (rules.call("Write", file_path=file, content="x") for file in (path, "src/db/env.py"))
    assert [bool(reply.deny) for reply in await rules.task(*calls)] == [True, False]


async def test_a_protected_path_that_a_rule_requires_gets_the_card(rules):
    await rules.say(r"!remember --hard --require NEWS\.md note every change")
    guard = canon_file("detector: path_write\nprotection_paths: [NEWS]")
    await take(rules, zipped({"lazy/news.md": guard}))
    assert rules.thread.last(RuleOffered).contradicts


async def test_a_changed_correction_is_offered_and_not_taken_for_a_copy(rules):
    for fix in ("先运行 pg_dump。", "先运行 pg_dump。", "先做快照。"):
        await take(rules, zipped({"ban/b.md": canon_file(fix=fix)}))
        assert rules.thread.last(RulesImported).conflicts == (fix == "先做快照。")


async def test_a_merged_instruction_does_not_become_background(rules):
    for heading in ("迁移前先备份", "迁移前先停写"):
        await take(rules, zipped({"ban/b.md": canon_file(heading=heading)}))
    await rules.say("!rules d1 merge")
    told = (await system_prompt(rules)).partition("Background:")[0]
    assert "迁移前先备份" in told and "迁移前先停写" in told and "pg_dump" in told


async def test_rules_with_different_conditions_are_not_merged(rules):
    for word in ("迁移", "发布"):
        await take(rules, zipped({"gap/b.md": canon_file(f"detector: inject\ntriggers: [{word}]")}))
    assert (await rules.say("!rules d1 merge")).why == "unmergeable"


async def test_merged_protected_paths_keep_their_meaning(rules):
    rules.write("rules/lazy/desk.md", canon_file(GUARD))
    await take(rules, zipped({"lazy/desk.md": canon_file(GUARD.replace("Desktop", "Music"))}))
    await rules.say("!rules d1 merge")
    replies = await rules.task("touch ~/Desktop/a", "touch ~/Music/a", "touch music/a")
    assert [bool(reply.deny) for reply in replies] == [True, True, False]


@pytest.mark.parametrize(
    ("folder", "fields", "level", "reply"),
    [
        ("ban", "level: hard", "hard", r"(?i)没备份|A\.B"),
        ("ban", "", "hard", r"(?i)没备份|A\.B"),
        ("ban", "level: monitor", "monitor", r"(?i)没备份|A\.B"),
        ("ban", "level: soft", "soft", ""),
        ("ban", "match: drop", "soft", ""),
        ("gap", "level: hard", "hard", ""),
        ("meta", "", "meta", ""),
        ("ban", "level: soft\nsuperseded: other", "meta", ""),
    ],
)
def test_only_a_bans_keywords_are_looked_for_in_the_answer(folder, fields, level, reply):
    rule = parse(folder, "b", canon_file(fields).encode())
    assert (rule.level_in(), rule.reply) == (level, reply)


@pytest.mark.parametrize("value", ["{a: 1}", "[[a], null]", "7", f"[{'长' * 3000}]"], ids=range(4))
def test_a_value_that_canon_cannot_use_does_not_break_the_rule(value):
    fields = "".join(f"{name}: {value}\n" for name in ("keywords", "protection_paths", "triggers"))
    assert parse("ban", "b", f"---\n{fields}---\nno".encode()).is_advisory


async def test_two_hundred_short_advisory_rules_all_reach_claude(rules):
    texts = [
        f"Advice {n}: keep each function short, and name it for what it does" for n in range(200)
    ]
    for n, text in enumerate(texts):
        rules.write(f"rules/ban/r{n}.md", text)
    given = await system_prompt(rules)
    assert all(text in given for text in texts) and not rules.thread.all(RulesLeftOut)


async def test_hard_rules_get_room_first_and_every_rule_left_out_is_named(rules, monkeypatch):
    monkeypatch.setattr(prompt, "MAX_SECTION", 1000)
    names = {f"a{n}" for n in range(60)}
    for name in names:
        rules.write(f"rules/ban/{name}.md", "advice " * 10)
    rules.write("rules/ban/z.md", "---\nlevel: hard\n---\n" + "vital " * 20)
    given = await system_prompt(rules)
    assert "- z: vital" in given
    assert set(rules.thread.last(RulesLeftOut).names) == {
        n for n in names if f"- {n}:" not in given
    }


@pytest.mark.parametrize(("language", "blocks"), [("en", "blocks"), ("zh", "拦截")])
async def test_a_list_says_blocks_only_of_a_rule_that_can(rules, language, blocks):
    files = {
        "ban/call": "match: npm",
        "lazy/guard": GUARD,
        "ban/words": "",
        "ban/expired": "match: yarn\nexpires_at: 2001-01-01",
        "gap/advice": "",
        "gap/step": "require: pytest",
        "lazy/note": "paths: [src/]",
    }
    for name, fields in files.items():
        rules.write(f"rules/{name}.md", canon_file(f"level: hard\n{fields}"))
    rows = renderer(language)(await rules.say("!rules")).text.splitlines()
    assert {row.split("`")[1] for row in rows if blocks in row} == {"call", "guard"}


def test_a_long_list_of_rules_left_out_comes_whole_as_a_file():
    names = tuple(f"r{n}" for n in range(53))
    [file] = renderer()(RulesLeftOut(53, names)).files
    assert tuple(file.data.decode().split()) == names
