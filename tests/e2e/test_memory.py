"""Memory, history and reflection, through the real bot and the real `claude`."""

import json
import re

from tests.agent import ours

USER = "回答用中文，先说结论\n§\n" + "Works from a phone. " * 50 + "Dislikes tables."
MEMORY = "Prefer uv to pip.\n§\n" + "小步提交。" * 300 + "完"
REQUEST = "会话缓存改用 Redis，因为要过期"


async def test_what_was_learnt_outlives_the_session_and_answers_a_question(user):
    (folder := user.state / "memories").mkdir(parents=True)
    (folder / "USER.md").write_text(USER, encoding="utf-8")
    (folder / "MEMORY.md").write_text(MEMORY, encoding="utf-8")
    (user.project / "CLAUDE.md").write_text("A rule of the project's own.")
    user.commit("Add a rule")
    reflections = []

    def respond(request):
        if "project's records" not in request.system:
            return user.agent(request)
        reflections.append(request)
        return "为了过期 " + re.search(r"\[#\d+\]", request.texts[-1])[0]

    user.world.model.respond = respond
    memo = ours("save_memory", text="Name branches in English", constrains="Every branch I make")
    user.agent.on(REQUEST, memo, lambda request: f"told: {request.tool_results[0]}")
    user.agent.on("查一下", ours("search_history", words="缓存"), lambda r: r.tool_results[0])
    await user.start()
    thread = user.thread()

    await user.say(thread, REQUEST, "told: Saved.")
    await user.sees(thread, "Claude 记下了一条")
    first = user.agent.heard(REQUEST)
    assert USER in first.system and MEMORY in first.system

    await user.say(thread, "新会话", "")
    await user.say(thread, "查一下", f": {REQUEST}")
    second = user.agent.heard("查一下")
    assert REQUEST not in second.history
    assert USER in second.system and f"{MEMORY}\n§\nName branches in English" in second.system

    found = await user.say(user.channel, "!search 缓存 redis", "最近的匹配")
    assert f"<#{thread.id}>" in found.content and REQUEST in found.content

    await user.say(user.channel, "!directives add 一句话回答", "一句话回答")
    answer = await user.say(user.channel, "!reflect 为什么选了 Redis？", "为了过期")
    assert f"<#{thread.id}>" in answer.content and "reflections/00001-raw.md" in answer.content
    [asked] = reflections
    assert not asked.tools and "- 一句话回答" in asked.system
    assert "为什么选了 Redis？" in asked.texts and REQUEST in asked.texts[-1]
    whole = json.dumps(asked.body, ensure_ascii=False)
    assert len(whole) < 4000 and "rule of the project" not in whole

    await user.say(user.channel, "!mental add redis", "已存为心智模型")
    await user.say(thread, "新会话", "")
    summary = ours("search_history", words="redis", summary=True)
    user.agent.on("调一下 Redis", summary, lambda r: r.tool_results[0])
    await user.say(thread, "调一下 Redis", "为了过期")
    third = user.agent.heard("调一下 Redis")
    assert any("<summary of='redis'>\n为了过期" in text for text in third.texts)
    assert "<summary" not in third.system
