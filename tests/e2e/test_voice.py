"""A spoken question about the git history, from the recording to the answer."""

import json

from aiohttp import web

from tests.agent import ours
from tests.bot.test_transcription import KEY, serving


async def test_a_voice_note_is_corrected_and_then_answered_from_the_git_history(user):
    async def hear(request):
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        return web.json_response({"text": "最近该了什么"})

    (user.project / ".env").write_text("PAY_SECRET=q8Zr2mXv91LkPw7T\n")
    (user.project / "pay.py").write_text("charge('q8Zr2mXv91LkPw7T')\n")
    user.commit("Take payments")
    user.agent.on("最近改了什么", ours("git_history", action="show"), "加了支付")
    user.env["VOICE_KEY"] = KEY
    async with serving(hear) as service:
        await user.start(voice={"url": str(service.make_url("/v1")), "api_key_env": "VOICE_KEY"})
        card = await user.say(user.channel, "", "最近该了什么", voice=True)
    form = await user.discord.click(card, "修改")
    assert "最近该了什么" in str(form.modal) and not user.world.model.requests

    await user.discord.submit(form, "最近改了什么")
    await user.sees(user.channel, "加了支付")
    seen = json.dumps(user.agent.turns[-1].body)
    assert "+charge('[secret]')" in seen and "q8Zr2m" not in seen
    assert KEY not in user.log()


async def test_a_topic_is_picked_from_the_menu_of_the_help(user):
    await user.start()
    helped = await user.say(user.channel, "帮助", "常用")
    await user.discord.select(helped, ["规则：Claude 该做和不该做的事"])
    await user.sees(user.channel, "!remember", helped)
