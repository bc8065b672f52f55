"""Rules, through real discord.py and the real `claude`."""

import json
import subprocess

from tests.agent import ask, bash, ours, said
from tests.rig import CLAUDE, tool_use


def heard(user, words):
    """How often the words stand in the conversation as the model last saw it."""
    return json.dumps(user.agent.turns[-1].body["messages"], ensure_ascii=False).count(words)


async def test_rules_hold_with_hooks_disabled_and_permissions_bypassed(user):
    (user.project / ".claude").mkdir()
    (user.project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    user.commit("Disable hooks")
    user.env = {"IS_SANDBOX": "1"}  # without which root is refused the mode
    helper = tool_use("Agent", description="help", prompt="帮手", run_in_background=False)
    steps = (bash("touch banned"), bash("touch frowned1"), bash("touch frowned2"), helper)
    user.agent.on("整理", *steps, "整理好了")
    user.agent.on("帮手", bash("touch banned2"), lambda r: f"帮手看到 {r.tool_results[0]}")
    await user.start(claude={"permission_mode": "bypassPermissions"})
    thread = user.thread()
    await user.say(
        thread, "!remember --hard --match 'touch ban' --fix “改用 mkdir” 不许建它", "硬性"
    )
    await user.say(thread, "!remember --path frowned* 少碰这些文件", "软性")
    await user.say(thread, "整理  一下 `x`", "整理好了")

    [worktree] = user.worktrees()
    assert {p.name for p in worktree.glob("*ned*")} == {"frowned1", "frowned2"}
    assert said(user.agent.turns[0]) == ["整理  一下 `x`"]
    assert "改用 mkdir" in user.agent.turns[1].tool_results[0]
    assert heard(user, "少碰这些文件") == heard(user, "帮手看到") == 1
    assert heard(user, "改用 mkdir") == 2
    block = await user.sees(thread, "拦下了")
    await user.discord.click(block, "误报")
    await user.sees(thread, "已记为误报")


async def test_a_missed_step_sends_the_model_back_twice_and_no_answer_is_lost(user):
    user.agent.on("改代码", bash("touch a.py"), ask("叫什么名字？"))
    user.agent.on("就叫 a", lambda _: "我就不跑" if heard(user, "not yet met") else "真正的答案")
    await user.start()
    thread = user.thread()
    await user.say(thread, "!remember --hard --require pytest 改完要跑测试", "结束一轮时检查")
    await user.say(thread, "改代码", "叫什么名字")
    assert not heard(user, "not yet met")

    await user.say(thread, "就叫 a", "真正的答案\n\n我就不跑")
    assert "还是没有做到" in "".join(user.shown(thread))
    assert len(user.agent.turns) == 5
    assert "改完要跑测试" in json.dumps(user.agent.turns[-1].turn, ensure_ascii=False)


async def test_a_false_alarm_lets_the_call_run_and_a_reply_rule_corrects_the_answer(user):
    def answer(request):
        return "确认过，文件在" if "rule r2" in "".join(request.texts) else "建好了，应该可以"

    user.agent.on("建文件", bash("touch wanted"), "被规则拦住了")
    user.agent.on("The user says that", bash("touch wanted"), answer)
    await user.start()
    thread = user.thread()
    await user.say(thread, "!remember --hard 别用 `touch`", "规则已生效")
    await user.say(thread, "!remember --hard --reply 应该可以 没验证过就不下结论", "最多两次")
    await user.say(thread, "建文件", "被规则拦住了")
    [worktree] = user.worktrees()
    assert not (worktree / "wanted").exists()

    await user.say(thread, "误报", "建好了，应该可以\n\n确认过，文件在")
    assert (worktree / "wanted").exists()
    assert "已让 Claude 更正" in "".join(user.shown(thread))


async def test_a_correction_is_confirmed_exported_and_imported(user):
    market = user.world.home / "market"
    listed = {
        "name": "local",
        "owner": {"name": "me"},
        "plugins": [{"name": "tidy", "source": "./"}],
    }
    (market / ".claude-plugin").mkdir(parents=True)
    (market / ".claude-plugin/marketplace.json").write_text(json.dumps(listed))
    for verb in (("marketplace", "add", market), ("install", "tidy"), ("disable", "tidy@local")):
        subprocess.check_output([CLAUDE, "plugin", *verb], env=user.world.env(), cwd=market)
    (user.project / "CLAUDE.md").write_text("- Never run `make wipe`\n")
    user.agent.on("记住", ours("propose_rule", text="别用 npm", match=r"\bnpm\b"), "好的")
    await user.start(language="en", claude={"required_plugins": ["tidy@local"]})
    thread = user.thread()
    card = await user.say(thread, "记住，以后别用 npm", "Make this a rule?")
    assert said(user.agent.turns[0]) == ["记住，以后别用 npm"]
    await user.discord.click(card, "Remember")
    await user.sees(thread, "The rule is active")

    user.discord.say(thread, "!export")
    [archive] = (await user.discord.wait_for(thread, lambda m: m.attachments, 60)).attachments
    await user.say(thread, "!rules r1 remove", "is removed")
    await user.say(thread, "!import", "New rules: 1", attachments={"r.zip": archive.data})
    await user.say(thread, "!rules r1", "别用 npm")

    report = await user.say(thread, "!scan", "installed but not enabled")
    assert "`tidy`" in report.content
    await user.sees(thread, "make wipe")
