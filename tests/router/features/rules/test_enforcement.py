"""What a rule catches, and what comes of it."""

import pytest

from relay.runs import Answered, PendingToolCall, TurnEnding
from router.features.rules import drafts
from router.features.rules.enforcement.enforcer import Enforcer
from router.features.rules.enforcement.matching import Matcher
from router.features.rules.feature import feature
from router.features.rules.library import Library
from router.features.rules.notices import RuleHit, RulesBroken, RulesLeftOut
from tests.router.harness import HOUR, QUOTA, asking

END = TurnEnding("end")


def meets(tool_call, **fields):
    return bool(Matcher([drafts.new_rule("ban", "no", 0, id="r", **fields)])(tool_call, "/w"))


@pytest.mark.parametrize(
    ("command", "is_met"),
    [
        ("echo x >>db/a.sql", True),
        ("# don't\ncd db && A=1 /bin/rm 'a.sql' 2>/dev/null", True),
        ("cat > x <<EOF\nit's\nEOF\nsed -i s/a/b/ db/a.py", True),
        ("cp a.sql /w/db/a.sql", True),
        ("cp db/a.sql b", False),
        ("grep '>' db/a.sql", False),
        ("cat > x <<'EOF'\nrm db/a.sql\nEOF", False),
        ("rm db/a b.sql", False),
    ],
)
def test_a_path_is_met_by_a_command_that_changes_it(command, is_met):
    assert (
        meets(PendingToolCall("", "Bash", "", command, is_shell=True), paths=["db/*.{sql,py}"])
        == is_met
    )


async def test_a_pathological_pattern_finishes(tmp_path):
    (library := Library(tmp_path)).add(drafts.new_rule("ban", "no", 0, match="^(a+)+$"))
    tool_calls = [
        PendingToolCall("", "Write", "", "a" * 200_000 + end, "a.py") for end in ("!", "")
    ]
    assert [
        len(await Enforcer(library).matching_rules(tool_call, "/w")) for tool_call in tool_calls
    ] == [0, 1]


async def test_a_pattern_meets_actions_and_never_reads_or_prose(rules):
    await rules.say("!remember --hard use `pnpm`, never `npm`")
    await rules.say("!remember --hard --match TODO --path src/ finish it")
    caught = [
        "npm i",
        rules.call("Write", file_path="run.sh", content="npm i"),
        rules.call("mcp__ci__run", script="npm i"),
        rules.call("Edit", file_path="src/a.py", new_string="# TODO"),
    ]
    free = [
        "pnpm i",
        rules.call("Write", file_path="README.md", content="npm i"),
        rules.call("Grep", pattern="npm"),
        rules.call("Edit", file_path="b.py", new_string="# TODO"),
        rules.call("Edit", file_path="src/a.py", new_string="done"),
    ]
    replies = await rules.task(*caught, *free)
    assert [bool(reply.deny) for reply in replies] == [True] * 4 + [False] * 5
    assert "another way" in replies[0].deny
    assert [hit.rule for hit in rules.thread.all(RuleHit)] == ["r1", "r2"]


async def test_monitor_only_counts_and_meta_and_other_projects_rules_do_nothing(rules):
    await rules.say("!monitor count `npm`")
    rules.write("rules/meta/m.md", "---\nlevel: hard\nmatch: npm\n---\nabout rules")
    rules.write("rules/ban/b.md", "---\nlevel: hard\nmatch: npm\nproject: blog\n---\nno")
    rules.write("rules/ban/empty.md", "---\nlevel: hard\nmatch: npm\n---\n")
    assert not any(r.deny or r.remind for r in await rules.task("npm i", "npm ci"))
    assert [rules.on_disk(n).front_matter.hit_count for n in ("r1", "m", "b", "empty")] == [
        2,
        0,
        0,
        2,
    ]
    assert not rules.thread.all(RuleHit) and not rules.on_disk("empty").text


async def test_only_a_later_action_meets_what_a_rule_requires(rules):
    await rules.say("!remember --hard --lazy run `pytest` after a change")
    read = rules.call("Read", file_path="pytest.ini")
    replies = await rules.task("pytest", "touch a", read, END, "pytest", END)
    assert [bool(reply.deny) for reply in replies] == [False] * 3 + [True, False, False]
    assert not (await rules.task("ls > /tmp/out", END))[-1].deny
    assert not rules.thread.all(RuleHit)

    replies = await rules.task("touch a", END, END, END)
    assert [bool(reply.deny) for reply in replies] == [False, True, True, False]
    assert rules.thread.last(RuleHit).why == "unmet" and (await rules.rule()).hits == 2


async def test_a_checklist_that_cannot_be_verified_is_put_to_the_model_once(rules):
    rules.write("checklists/c.yaml", "items:\n- {id: a, label: Docs, action_on_fail: Write them}")
    _, first, second = await rules.task("touch a", END, END)
    assert "Docs" in first.deny and "Write them" in first.deny and not second.deny


async def test_a_broken_file_is_told_once_and_applies_when_fixed_by_hand(rules):
    rules.write("rules/ban/r1 x.md", '---\nlevel: hard\nmatch: "\\bnpm"\n---\nno')
    rules.write("rules/ban/y.MD", "no")
    rules.write("rules/gap/z.md", "---\npaths:\n\t- a\n---\nno")
    assert not (await rules.task("npm i"))[0].deny and not (await rules.task("npm i"))[0].deny
    [told] = rules.thread.all(RulesBroken)
    for file, fix in zip(told.files, ("single quotes", "lower case", "plain spaces"), strict=True):
        assert fix in file.detail
    assert (await rules.say("!remember be brief")).rule.id == "r2"

    rules.write("rules/ban/r1 x.md", "---\nlevel: hard\nmatch: |\n  \\bnpm\n---\nno")
    assert (await rules.task("npm i"))[0].deny
    assert "[[ban/r1 x|no]] hard" in (rules.root / "rules/_index.md").read_text()
    assert "r2: be brief" in rules.harness.host.runs[-1].spec.update.whole


async def test_an_error_in_the_check_blocks_the_call(rules, caplog):
    await rules.say("!monitor count `npm`")
    await rules.harness.rows("DROP TABLE hits")
    call, end = await rules.task("npm i", END)
    assert call.deny.startswith("NOT RUN") and not end.deny
    caplog.clear()


@pytest.mark.parametrize("gap", ["a restart", "a question", "an outage"])
async def test_an_unmet_requirement_is_still_pending_after(rules, gap):
    harness, edit = rules.harness, rules.call("Write", file_path="app.py", content="x")
    await rules.say("!remember --hard --require pytest run the tests")
    ending = {"a restart": (), "a question": (asking("Which?"),), "an outage": (QUOTA,)}[gap]
    harness.host.next_run(edit, *ending)
    await rules.say("go")

    harness.host.next_run(END, Answered("done"))
    harness.features = [feature(Library(rules.root))]
    await harness.restart(crash=True, down_for=HOUR)
    if gap == "a question":
        await rules.say("A")
    assert "pytest" in harness.host.runs[-1].replies[0].deny


async def test_counting_a_hit_keeps_the_comments_in_the_file(rules):
    front_matter = "# 张三要求的\nid: r1\nmatch: 'npm #1|npm'  # 不要改\nlevel: hard\n# last\n"
    rules.write("rules/ban/r1.md", f"---\n{front_matter}---\nno npm")
    for _ in range(2):
        await rules.task("npm i")
    lines = (rules.root / "rules/ban/r1.md").read_text().splitlines()
    assert [line for line in lines if line.startswith("#")] == [
        "# 张三要求的",
        "# 不要改",
        "# last",
    ]
    assert (rules.on_disk().front_matter.match, rules.on_disk().front_matter.hit_count) == (
        "npm #1|npm",
        2,
    )


async def test_each_advisory_rule_reaches_claude_whole_or_the_user_is_told_once(rules):
    for name in "abc":
        rules.write(f"rules/ban/{name}.md", name * 9000)
    for _ in range(2):
        await rules.task()
    assert "b" * 9000 in repr(rules.harness.host.runs[-1].spec)
    assert rules.thread.all(RulesLeftOut) == [RulesLeftOut(1, ("c",))]
