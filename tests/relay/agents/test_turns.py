"""What goes into a turn and what it stops for: questions, approvals, plans, tools and steers."""

import base64
import json
import re
import time

from relay.runs import (
    Allow,
    Answered,
    ApprovalWanted,
    ModeChanged,
    Option,
    Postpone,
    Postponed,
    Prompt,
    Refuse,
    Steer,
    Steered,
    Todo,
    Tool,
    ToolCalled,
    ToolResult,
    ToolStarted,
)
from tests.agent import ask, bash, ours, question, said
from tests.rig import Reply, text, tool_use

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
COUNT = "sh -c 'echo ran >> log'"


def on(kind, reply):
    return lambda event: reply(event) if isinstance(event, kind) else None


async def test_the_request_is_a_block_of_its_own_and_images_are_known_by_content(site):
    request = " /clear @README.md\r\n第二行 😀\n"
    picture, impostor = site.world.root / "photo.txt", site.world.root / "notes.png"
    picture.write_bytes(PNG)
    impostor.write_text("not a picture")
    files = (str(picture), str(impostor), str(site.world.root / "gone.png"))
    first = await site.run(Prompt(request, ("context",), files), system="first rules")
    heard = site.agent.turns[-1]
    assert said(heard)[:2] == [request, "context"] and "first rules" in heard.system
    assert [b["source"]["media_type"] for b in heard.turn if b["type"] == "image"] == ["image/png"]
    assert "# shop" not in str(heard.body) and first.events[-1].usage.tokens > 0

    site.agent.on("more", Reply([text("Part one. "), text("Part two.")]))
    second = await site.run("more", session=first.session, system="second rules")
    assert second.outcome == Answered("Part one. Part two.")
    system = site.agent.turns[-1].system
    assert "second rules" in system and "first rules" not in system


async def test_an_answer_that_is_followed_only_by_a_tool_call_is_not_lost(site):
    todos = [{"content": "Ship", "status": "completed", "activeForm": "Shipping"}]
    site.agent.on("work", Reply([text("Shipped."), tool_use("TodoWrite", todos=todos)]), Reply([]))
    record = await site.run("work")
    assert record.outcome == Answered("Shipped.")
    assert record.of(ToolStarted)[0].todos == (Todo("Ship", "completed"),)


async def test_two_question_calls_in_one_message_are_both_asked_and_one_message_answers(site):
    read = tool_use("Read", file_path=str(site.project / "README.md"))
    calls = [read, ask("Which store?"), ask(question("Which pages?", ("A", "B"), multi=True))]
    malformed = ask(question("Only one option?", ("A",)))
    blocks = [text("Two things."), *calls, bash(COUNT)]
    site.agent.on("work", malformed, Reply(blocks, chunk_size=1000, chunk_delay=0.05))
    asked = await site.run("work")
    store, pages = asked.outcome.clarifications
    assert (store.question, store.multi_select) == ("Which store?", False)
    assert (pages.question, pages.multi_select) == ("Which pages?", True)
    assert store.options[1] == Option("SQLite", "what SQLite leads to")
    assert asked.outcome.lead == "Two things." and len(site.agent.turns) == 2
    assert not asked.of(ApprovalWanted) and not (site.project / "log").exists()
    answered = await site.run("SQLite，都要", session=asked.session)
    assert answered.outcome == Answered("echo: SQLite，都要")


async def test_a_call_is_allowed_once_then_refused_with_a_reason_then_postponed(site):
    (site.project / "sub").mkdir()
    site.agent.on("work", bash("cd sub"), bash(COUNT), bash(COUNT), bash(COUNT), "never")
    replies = iter([Allow, lambda call: Refuse(call, "太危险"), Postpone])
    record = await site.run("work", on(ApprovalWanted, lambda event: next(replies)(event.id)))
    wanted = record.of(ApprovalWanted)[0].approval
    assert (wanted.tool, wanted.detail) == ("Bash", COUNT) and wanted.cwd.endswith("shop/sub")
    assert record.outcome == Postponed() and len(site.agent.turns) == 4
    assert (site.project / "sub/log").read_text() == "ran\n" and "太危险" in site.results[2]


async def test_the_rules_of_always_allow_hold_in_this_run_and_in_a_later_one(site):
    commands = [
        r"""sh -c 'echo "(a)" >> log'""",
        r"""sh -c 'printf "b\\(\n" >> log'""",
        "git tag --force v1",
    ]
    site.agent.on("work", *(bash(command) for command in commands for _ in range(2)), "done")
    first = await site.run("work", on(ApprovalWanted, lambda event: Allow(event.id, always=True)))
    approvals = [event.approval for event in first.of(ApprovalWanted)]
    assert [approval.detail for approval in approvals] == commands
    rules = tuple(rule for approval in approvals for rule in approval.rules)
    later = await site.run("work", on(ApprovalWanted, lambda e: Postpone(e.id)), allowed=rules)
    assert later.outcome == Answered("done")
    assert (site.project / "log").read_text() == "(a)\n(a)\nb\\(\nb\\(\n" * 2
    assert not (site.project / ".claude").exists()


async def test_no_grant_can_cover_a_command_that_the_users_own_rule_asks_about(site):
    settings = site.world.home / ".claude/settings.json"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(json.dumps({"permissions": {"ask": ["Bash(git tag *)", "Bash(rm:*)"]}}))
    asked = ("git tag a", "git  'tag' a | tail -1", "npm test&&rm a")
    site.agent.on("work", *map(bash, (*asked, "npm run format | tail -1")), "done")
    record = await site.run("work", on(ApprovalWanted, lambda event: Refuse(event.id, "no")))
    kinds = [event.approval.kind for event in record.of(ApprovalWanted)]
    assert kinds == ["tool", "tool", "tool", "command"]


async def test_a_plan_is_shown_whole_and_edits_follow_its_approval(site):
    def write_plan(request):
        path = re.search(r"/[^\s\"`]+/plans/[\w-]+\.md", json.dumps(request.body["messages"]))[0]
        return tool_use("Write", file_path=path, content="# 计划\n1. Write it")

    edit = tool_use("Write", file_path=str(site.project / "made"), content="x")
    site.agent.on("work", write_plan, tool_use("ExitPlanMode"), edit, "done")
    record = await site.run("work", on(ApprovalWanted, lambda e: Allow(e.id)), mode="plan")
    (wanted,) = record.of(ApprovalWanted)
    assert wanted.approval.is_plan and wanted.approval.detail == "# 计划\n1. Write it"
    assert record.of(ModeChanged)[-1] == ModeChanged(False) and (site.project / "made").exists()


async def test_a_command_during_planning_is_asked_about(site):
    site.agent.on("work", tool_use("EnterPlanMode"), bash("python3 -c 'print(6 * 7)'"), "done")
    record = await site.run("work", on(ApprovalWanted, lambda e: Allow(e.id)))
    assert len(record.of(ApprovalWanted)) == 1 and site.agent.turns[-1].tool_results == ["42"]


async def test_a_steer_joins_the_turn_and_one_that_comes_too_late_stands_once_later(site):
    early, late = Prompt("use 蓝色 @README.md"), Prompt("and round corners")

    async def finish(request):
        await run.send(Steer(late))
        return Reply([text("done")], delay=0.2)

    site.agent.on("", "seen")
    site.agent.on("work", bash(COUNT), finish)
    events = []
    async with site.host.run(site.spec("work")) as run:
        async for event in run:
            events.append(event)
            if isinstance(event, ApprovalWanted):
                await run.send(Steer(early))
                await run.send(Allow(event.id))
    assert [event for event in events if isinstance(event, Steered)] == [Steered(early.id)]
    assert early.text in str(site.agent.turns[1].body) and events[-1].outcome == Answered("done")

    await site.run(late, session=events[0].session, maybe_sent=True)
    await site.run(early, session=events[0].session, maybe_sent=True)
    conversation = str(site.agent.turns[-1].body["messages"])
    assert (conversation.count(early.text), conversation.count(late.text)) == (1, 1)


async def test_a_read_only_run_reads_and_calls_our_tools_but_cannot_write_or_run_commands(site):
    made = str(site.project / "made")
    site.agent.on(
        "work",
        tool_use("Read", file_path=str(site.project / "README.md")),
        ours("note", title="登录"),
        tool_use("Write", file_path=made, content="x"),
        bash(f"touch {made}"),
        tool_use("Agent", description="Write", prompt="write it"),
        "done",
    )
    record = await site.run(
        "work",
        on(ToolCalled, lambda call: ToolResult(call.id, f"noted {json.loads(call.arguments)}")),
        read_only=True,
        mode="bypassPermissions",
        allowed=("Bash", "Write", "Agent"),
        tools=(Tool("note", "Take a note", '{"type": "object"}'),),
    )
    assert record.outcome == Answered("done") and site.git("status", "--porcelain") == ""
    assert "# shop" in site.results[0] and "登录" in site.results[1]
    assert not {"Bash", "Write", "Edit", "Agent"} & set(site.agent.turns[0].tools)
    assert len(site.agent.turns) == 6  # no subagent spoke


async def test_a_run_that_may_not_ask_has_no_tool_for_it(site):
    await site.run("review", read_only=True, may_ask=False)
    assert "Read" in site.agent.turns[0].tools
    assert "AskUserQuestion" not in site.agent.turns[0].tools


async def test_a_deferred_tool_is_named_and_works_once_it_has_been_searched_for(site):
    name = ours("note")["name"]
    site.agent.on("work", tool_use("ToolSearch", query=f"select:{name}"), ours("note"), "done")
    tools = (Tool("note", "Take a note", '{"type": "object"}', is_deferred=True),)
    await site.run("work", on(ToolCalled, lambda call: ToolResult(call.id, "noted")), tools=tools)
    first, second, _ = site.agent.turns
    assert name in str(first.body["messages"]) and name not in first.tools
    assert name in second.tools and "noted" in site.results[1]


async def test_the_file_tools_are_denied_the_config_and_the_state_even_inside_the_project(site):
    config, state = site.project / "config (1).toml", site.project / "状态 [old]"
    state.mkdir()
    for file in (config, state / "router.db"):
        file.write_text("token = hunter2")
    (site.project / "link").symlink_to(config)
    await site.reopen(private=(config, state))
    reads = [config, state / "router.db", site.project / "link"]
    site.agent.on(
        "work",
        *(tool_use("Read", file_path=str(file)) for file in reads),
        tool_use("Grep", pattern="token|shop", output_mode="content"),
        tool_use("Write", file_path=str(state / "new"), content="x"),
        "done",
    )
    for read_only in (False, True):
        record = await site.run("work", read_only=read_only)
        assert record.outcome == Answered("done") and "hunter2" not in str(site.results)
    assert "# shop" in site.results[3] and not (state / "new").exists()


async def test_a_child_has_neither_the_token_nor_the_marks_of_an_outer_claude_code(site):
    env = {
        "HERMES_ROUTER_DISCORD__TOKEN": "hunter2",
        "AUTH_HEADER": "Bot hunter2",
        "CLAUDECODE": "1",
        "GIT_DIR": "/nowhere",
        "EDITOR": "vi",
    }
    await site.reopen(env, secrets=("hunter2",))
    site.agent.on("work", bash("env"), "done")
    assert (await site.run("work", allowed=("Bash",))).outcome == Answered("done")
    (seen,) = site.results
    assert "EDITOR=vi" in seen and "hunter2" not in seen and "GIT_DIR" not in seen


async def test_a_turn_reports_how_full_the_context_is_and_the_plans_use(site):
    await site.reopen({"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-oauth-token"})
    limits = {"status": "allowed", "5h-utilization": "0.42", "7d-utilization": "0.07"}
    limits |= dict.fromkeys(("5h-reset", "7d-reset"), str(int(time.time()) + 3600))
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limits.items()}
    site.agent.on("work", Reply([text("Done.")], headers=headers))
    first = await site.run("work")
    second = await site.run("work " * 5000, session=first.session)
    before, after = (record.events[-1].usage.gauges for record in (first, second))
    assert 0 < before.context < after.context < 1
    assert {(g.five_hour, g.seven_day) for g in (before, after)} == {(0.42, 0.07)}
