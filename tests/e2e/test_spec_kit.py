"""spec-kit's workflow, with the real `specify`, `claude` and sandbox."""

import pytest

from tests.agent import ask, bash, ours, said
from tests.codex import verdict
from tests.rig import tool_use

pytestmark = pytest.mark.sandbox

REQUEST = "做一个'相册' $(touch ran) !`touch ran`"
SKILL = ".claude/skills/speckit-specify/SKILL.md"
FOLDER = "specs/001-album"
COMMIT = "git add -A && git commit -qm work"
SPECIFY = f"""mkdir -p {FOLDER} && echo 可以分享 > {FOLDER}/spec.md
echo '{{"feature_directory": "{FOLDER}"}}' > .specify/feature.json && {COMMIT}"""


def attached(card):
    return {file.filename: file.data.decode() for file in card.attachments}


async def test_a_feature_passes_both_gates_after_a_rejection_and_a_restart(user, codex):
    agent, discord = user.agent, user.discord
    agent.on(REQUEST, tool_use("Read", file_path=SKILL), ask("给谁用？"))
    agent.on("家里人", bash(SPECIFY), "规格写好了")
    agent.on("先不做分享", bash(f"echo 不分享 > {FOLDER}/spec.md && {COMMIT}"), "改好了")
    plan = bash(f".specify/scripts/bash/setup-plan.sh --json && {COMMIT}")
    agent.on("Run spec-kit's plan", plan, "方案写好了")
    agent.on("Run spec-kit's tasks", bash(f"echo T001 > {FOLDER}/tasks.md && {COMMIT}"), "拆好了")
    deliver = ours("deliver", tier="T2", summary="相册")
    agent.on("Run spec-kit's implement", bash(f"echo 1 > album.py && {COMMIT}"), deliver, "做完了")
    codex.respond = lambda text: verdict()
    del user.config["claude"]["sandbox"]  # `init` writes none
    await user.start()
    thread = user.thread("相册")

    await discord.click(await user.say(thread, f"!spec {REQUEST}", "要安装吗"), "安装")
    await user.sees(thread, "给谁用")
    first = await user.say(thread, "家里人", "请审阅需求规格")
    await discord.submit(await discord.click(first, "提出修改"), "先不做分享")
    second = await user.sees(thread, "请审阅需求规格", first)
    await user.bot.restart()
    assert "1 件事" in (await user.say(user.channel, "待办", "需求规格待审阅")).content
    await discord.click(second, "批准")
    third = await user.sees(thread, "请审阅方案")
    await user.say(thread, "!spec 批准", "流程已完成")
    await user.say(thread, "完成迭代", "🎉")

    results = "\n".join(text for turn in agent.turns for text in turn.tool_results)
    assert "## Pre-Execution Checks" in results and "Delivered." in results
    assert [attached(first), attached(second)] == [
        {"spec.md": "可以分享\n"},
        {"spec.md": "不分享\n"},
    ]
    assert "# Implementation Plan" in attached(third)["plan.md"]
    assert said(agent.heard(REQUEST))[0] == REQUEST and not list(user.world.root.rglob("ran"))
    merged = set(user.git("ls-files").split())
    assert {"album.py", f"{FOLDER}/tasks.md", SKILL} <= merged
    assert not set("🔐⚠") & set(user.transcript())
