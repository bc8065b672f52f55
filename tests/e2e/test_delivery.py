"""From request to merged, with real git, `claude`, `codex` and `specify`."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.agent import ask, bash, ours, said
from tests.codex import said as asked_of_codex
from tests.codex import verdict
from tests.rig import HttpError, Reply, tool_use, until

ANY_COMMAND = {"allowed_tools": ["Bash"]}
DOCUMENTS = (
    "d=$(echo features/*/); echo 要能登录 > $d/REQ.md; echo 用密码 > $d/DF.md; "
    "echo 'Version: 1' | tee REQUIREMENTS.md > DESIGN.md"
)


def commit(script):
    return bash(f"{script} && git add -A && git commit -qm work")


def deliver(tier):
    return ours("deliver", tier=tier, summary="加了登录")


async def test_a_rejection_is_mended_in_the_same_session_and_then_merged(user, codex):
    rejection = verdict("密码是明文")
    report = "d=$(echo features/*/)deliverables; mkdir $d; echo 验收通过 > $d/报告.txt"
    work = (commit("echo 'plain = 1' > login.py"), deliver("T2"), commit(f"{DOCUMENTS}; {report}"))
    user.agent.on("做登录", ask("用什么登录？"))
    user.agent.on("用密码", *work, deliver("T2"), "做好了")
    user.agent.on(rejection, commit("echo 'hashed = 1' > login.py"), deliver("T1"), "改好了")
    codex.respond = lambda text: verdict() if "+hashed" in text else rejection
    checks = {"load_check": "test -e .env", "smoke_check": "grep hashed login.py"}
    (user.project / ".worktreeinclude").write_text(".env\n")
    (user.project / ".gitignore").write_text(".env\n")
    user.commit("Include .env")
    (user.project / ".env").write_text("PORT=1\n")
    await user.start(claude=ANY_COMMAND, projects={"shop": checks})
    thread = user.thread()
    await user.say(thread, "做登录", "用什么登录")
    await user.say(thread, "用密码", "做好了")
    assert "REQ.md is missing" in user.agent.turns[3].tool_results[0]
    assert "Delivery contract" in user.agent.turns[0].system
    await user.sees(thread, "验收通过")

    assert "Codex" in (await user.sees(thread, "密码是明文")).content
    await user.sees(thread, "评审通过")
    mend = user.agent.heard(rejection)
    assert said(mend)[0] == rejection and "做登录" in mend.history
    material = asked_of_codex(codex.reviews[0])
    assert re.search("做登录.*用什么登录.*用密码.*Tier T2.*\\+plain", material, re.S)
    assert codex.reviews[0]["text"]["format"]["strict"] and len(codex.probes) == 1

    merged = await user.say(thread, "完成迭代", "已合并到 `main`")
    card = await user.sees(thread, "观察：未验证")
    gates = ("记录回滚点", "试合并与构建", "运行测试")
    assert all(f"{gate}：通过" in card.content for gate in gates)
    assert merged.pinged and len(codex.reviews) == 2
    assert (user.project / "login.py").read_text() == "hashed = 1\n"
    assert user.git("rev-parse", "refs/hermes/rollback/1") == user.git("rev-parse", "main^")
    assert (
        not user.git("status", "--porcelain")
        and len(user.git("worktree", "list").splitlines()) == 2
    )
    await until(lambda: "| merged |" in (user.project / ".cc/STATE.md").read_text())
    assert "```\n做登录\n```" in (user.project / ".cc/tasks/1.md").read_text()

    (user.project / "later.txt").write_text("by the user")
    user.git("add", "later.txt")
    user.git("commit", "-m", "Later")
    await user.say(thread, "再看看")
    assert (user.worktrees()[0] / "later.txt").exists()


async def test_codex_cannot_write_and_its_quota_parks_no_coding_task(user, codex):
    user.agent.on("小改", commit("echo 1 > a.txt"), deliver("T1"), "改了")
    codex.outage = HttpError(403, {"error": {"message": "reached your 5-hour usage limit"}})
    await user.start(claude=ANY_COMMAND, backoff={"first": "1h", "max": "1h"})
    thread = user.thread()
    await user.say(thread, "小改", "改了")
    assert not codex.probes

    waits = await user.say(thread, "!review", "5-hour usage limit")
    assert "Codex" in waits.content and not codex.reviews
    await user.say(user.thread("other"), "照常")

    victim = user.project / "by-codex"
    arguments = json.dumps({"cmd": f"touch {victim}"})
    call = {"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": arguments}
    replies = [call, "Looks good to me!"]
    codex.outage, codex.respond = None, lambda _: replies.pop(0)
    await user.discord.click(waits, "重试")
    assert "不算通过" in (await user.sees(thread, "Looks good to me!")).content
    assert "function_call_output" in json.dumps(codex.reviews[-1]) and not victim.exists()


async def test_each_gate_stops_a_bad_change_and_a_regression_is_undone_then_merged_whole(user):
    log = user.world.root / "deployed"
    project = {
        "protected_paths": ["deploy/"],
        "smoke_check": "! grep -r slow app.py && ! env | grep -i rig-dummy",
        "deploy": f"ls > {log}",
        "health_check": "! grep -s leak app.py",
        "observe_for": "1s",
    }
    steps = {"一": "def broken(:", "二": "slow = 1", "三": "leak = 1", "四": "fine = 1"}
    for word, code in steps.items():
        extra = "mkdir -p deploy; touch deploy/run first.txt; " * (word == "三")
        user.agent.on(word, commit(f"{extra}echo '{code}' > app.py"), "好了")
    user.agent.on("$ ! grep -s leak", *user.agent.scripts["四"])
    await user.start(claude=ANY_COMMAND, projects={"shop": project}, review={"reviewer": "off"})
    thread, base = user.thread(), user.git("rev-parse", "main")

    for word, shown in (("一", "SyntaxError"), ("二", "slow = 1"), ("三", "deploy/run")):
        await user.say(thread, word, "好了")
        stopped = await user.say(thread, "完成迭代", shown)
        assert user.git("rev-parse", "main") == base

    await user.discord.click(stopped, "照样合并")
    undone = await user.sees(thread, "已从 `main` 回滚")
    assert undone.content.count("失败") >= 4 and "leak = 1" in undone.content
    assert not user.git("diff", base, "main") and log.read_text() == "README.md\n"

    await user.discord.click(undone, "交给 Claude")
    await user.sees(thread, "自动变更要等到")
    await user.discord.click(await user.say(thread, "完成迭代", "deploy/run"), "照样合并")
    await user.sees(thread, "观察：通过")
    assert log.read_text().split() == ["README.md", "app.py", "deploy", "first.txt"]
    assert (user.project / "app.py").read_text() == "fine = 1\n"

    await user.say(thread, "!rollback", "已从 `main` 回滚")
    assert not user.git("diff", base, "main") and not user.git("status", "--porcelain")


async def test_a_kill_in_each_gate_still_ends_in_one_merge_and_a_living_server(user):
    root = user.world.root

    def pausing(name, then="true"):
        """Hangs the first time, for the kill."""
        return f"if [ ! -e {root}/{name} ]; then touch {root}/{name}; sleep 600; fi; {then}"

    hook = user.project / ".git/hooks/reference-transaction"
    hook.write_text(
        "#!/bin/sh\nrefs=$(cat); [ $1 = committed ] || exit 0\n"
        f"case $refs in *refs/hermes/*) {pausing('snapshot')};; "
        f"*refs/heads/main*) {pausing('advance')};; esac\n"
    )
    hook.chmod(0o755)
    observe = pausing("observe", f"kill -0 $(cat {root}/server)")
    project = {
        "load_check": pausing("load"),
        "smoke_check": pausing("smoke"),
        "deploy": pausing("deploy", f"sleep 601 & echo $! > {root}/server"),
        "health_check": f"test ! -e a.txt || ({observe})",
        "observe_for": "1s",
    }
    user.agent.on("小改", commit("echo 1 > a.txt"), "改了")
    await user.start(claude=ANY_COMMAND, projects={"shop": project}, review={"reviewer": "off"})
    thread = user.thread()
    await user.say(thread, "小改", "改了")
    user.discord.say(thread, "完成迭代")
    for gate in ("snapshot", "load", "smoke", "advance", "deploy", "observe"):
        await until((root / gate).exists, 60)
        await user.bot.restart()
    await user.sees(thread, "观察：通过")

    assert len(user.git("rev-list", "--first-parent", "main").split()) == 2
    assert (user.project / "a.txt").exists() and not user.git("status", "--porcelain")
    assert sum("已合并到" in shown for shown in user.shown(thread)) == 1
    assert len(user.git("worktree", "list").splitlines()) == 2
    await until(lambda: not user.bot.orphans())


async def test_without_codex_a_fresh_claude_session_reviews_only_when_asked(user):
    user.agent.on("做登录", commit(DOCUMENTS), deliver("T3"), "做好了")
    user.agent.on("<request>", f"Read it all.\n```json\n{verdict()}\n```")
    await user.start(claude=ANY_COMMAND)
    thread = user.thread()
    await user.say(thread, "做登录", "做好了")
    await user.say(thread, "还有吗")
    assert len(user.agent.turns) == 4

    assert "Claude" in (await user.say(thread, "!review", "评审通过")).content
    review = user.agent.turns[-1]
    assert "做登录" not in review.history and not {"Write", "Bash"} & set(review.tools)
    await user.say(thread, "!review", "这是上一次的结论")
    await user.say(thread, "完成迭代", "已合并到")
    assert user.agent.turns[-1] is review


async def test_a_swarm_of_four_starts_from_the_iteration_and_loses_no_work(user):
    opened = user.world.root / "open"

    def collect(request):
        branches = re.findall(r"worktree-agent-\w+", " ".join(request.tool_results))
        return bash(f"git merge --no-edit {' '.join(sorted(set(branches)))}")

    wait = f"until [ -e {opened} ]; do sleep 0.1; done"
    for n in range(4):
        work = f"{wait}; cp shared.txt part{n}.txt"
        user.agent.on(f"part {n}", commit(work) if n else bash(work), "done")
    spawn = [
        tool_use("Agent", description=f"模块 {n}", prompt=f"part {n}", isolation="worktree")
        for n in range(4)
    ]
    user.agent.on("四件事", commit("echo base > shared.txt"), Reply(spawn), collect, "都做完了")
    await user.start(claude=ANY_COMMAND, status_after="200ms")
    thread = user.thread()
    await user.say(thread, "四件事", "▶️ 模块 3")
    status = await user.discord.wait_for(thread, lambda m: m.content.count("▶️ 模块") == 4)
    opened.touch()
    await user.sees(thread, "都做完了", status)

    kept = re.search(r"worktree-agent-\w+", (await user.sees(thread, "🧩")).content)[0]
    assert user.git("show", f"{kept}:part0.txt") == "base"
    assert sorted(p.name for p in user.worktrees()[0].glob("part*")) == [
        f"part{n}.txt" for n in (1, 2, 3)
    ]
    assert user.git("branch", "--list", "worktree-*").split() == [kept]
    assert len(user.git("worktree", "list").splitlines()) == 2
    assert not user.git("status", "--porcelain")


async def test_spec_kit_skills_and_plugins_load_and_a_missing_plugin_is_reported(user):
    specify = [Path(sys.executable).with_name("specify"), "init", "--here", "--force"]
    specify += ["--integration", "claude", "--script", "sh", "--ignore-agent-tools"]
    how = {"cwd": user.project, "env": user.world.env(), "stdin": subprocess.DEVNULL}
    await asyncio.to_thread(subprocess.run, specify, check=True, capture_output=True, **how)
    user.commit("Set up spec-kit")
    plugin = user.world.root / "discipline"
    (plugin / ".claude-plugin").mkdir(parents=True)
    (plugin / ".claude-plugin/plugin.json").write_text('{"name": "discipline"}')
    contract = user.world.root / "contract.md"
    contract.write_text("Our own contract for {iteration}.")
    user.agent.on("<command-message>speckit-specify", ask("给谁用？"))
    await user.start(
        claude={"plugin_dirs": [plugin], "required_plugins": ["discipline", "superpowers"]},
        projects={"shop": {"contract": contract}},
    )
    thread = user.thread()
    await user.say(thread, "!cc /speckit-specify 做一个'相册'", "给谁用")
    await user.say(thread, "家里人")

    conversation, system = "\n".join(user.agent.turns[-1].history), user.agent.turns[-1].system
    assert (
        "```text\n做一个'相册'\n```" in conversation and "## Pre-Execution Checks" in conversation
    )
    assert "Our own contract for 20" in system and "Delivery contract" not in system
    [missing] = (shown for shown in user.shown(thread) if "插件" in shown)
    assert "superpowers" in missing and "discipline" not in missing
