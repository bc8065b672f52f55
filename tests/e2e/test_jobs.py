"""A dev server, a long command and a screenshot, with the real `claude` and real processes."""

import json
import re

import pytest

from tests.agent import bash, ours, said

DEV = "python3 -m http.server $PORT --bind 127.0.0.1"


def fetch(request):
    url = re.search(r"http://localhost:\d+/", str(request.tool_results))[0]
    return bash(f"curl -sS {url}README.md")


@pytest.mark.sandbox
async def test_claude_fetches_from_its_server_and_hears_of_a_late_approved_jobs_end(user):
    job = ours("start_job", command="until [ -e go ]; do sleep 0.1; done; echo 3 failed; exit 1")
    user.agent.on("起服务", ours("start_job"), fetch, lambda r: f"页面：{r.tool_results[-1]}")
    user.agent.on("跑压测", job, "已暂停")
    user.agent.on("好", job, "压测在跑")
    user.agent.on("[Job ended]", "压测失败了")
    claude = {"sandbox": "auto", "approval_hold": "1ms"}
    await user.start(claude=claude, projects={"shop": {"dev": DEV}})
    thread = user.thread()

    assert "# shop" in (await user.say(thread, "起服务", "页面：")).content
    assert "🔐" not in user.transcript()
    await user.say(thread, "跑压测", "想启动一个**后台作业**")
    await user.say(thread, "好", "压测在跑")
    (user.worktrees()[0] / "go").touch()
    await user.sees(thread, "压测失败了")
    assert "| 3 failed" in "".join(said(user.agent.heard("[Job ended]")))

    await user.say(thread, "状态", "后台作业")
    await user.bot.restart()
    await user.sees(thread, "机器人重启或关闭过")
    assert not user.bot.orphans()
    await user.say(thread, "!jobs 启动 1", "**3** 已启动")


@pytest.mark.browser
async def test_a_screenshot_reaches_both_the_model_and_the_thread(user):
    (user.project / "index.html").write_text("<h1>Shop</h1><script>missing()</script>")
    user.commit("Add a page")
    user.agent.on("look", ours("start_job"), ours("screenshot"), "It looks right")
    await user.start(projects={"shop": {"dev": DEV}}, claude={"sandbox": "off"})
    thread = user.thread()

    await user.say(thread, "look", "It looks right")

    result = json.dumps(user.agent.turns[-1].body["messages"][-2:])
    assert "missing is not defined" in result and '"type": "image"' in result
    files = [a.filename for m in user.discord.bot_messages(thread) for a in m.attachments]
    assert files == ["phone.png"]
