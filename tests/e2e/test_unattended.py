"""Two projects, from binding to a checked merge, with `init`'s settings and no approval."""

import re
import shutil

import pytest

from tests import applications, projects
from tests.agent import bash, ours
from tests.codex import verdict
from tests.rig import Reply, tool_use, until

pytestmark = pytest.mark.sandbox

COMMIT = """git add -A && git commit -q -m "$(cat <<'EOF'
Add the prices up

The total was the largest price.
EOF
)" && echo committed"""
DELIVER = ours("deliver", tier="T1", summary="总价改为求和")


async def bind(user, codex, add_application):
    env = user.world.env()
    add_application(user.project, env)
    projects.add_ignored_files(user.project, env)
    projects.add_hook(user.project, env, "git diff --cached --check")
    codex.respond = lambda text: verdict()
    del user.config["claude"]["sandbox"]  # `init` writes none
    await user.start()
    card = await user.sees(user.channel, "🧰")
    await user.discord.click(card, "采用")
    await user.sees(user.channel, "设置已生效")
    return user.thread("总价")


async def merge(user, thread):
    await user.say(thread, "完成迭代", "🎉")
    transcript = user.transcript()
    assert not set("🔐🌐🔌⚠") & set(transcript)
    assert "✅ 试合并与构建" in transcript and "✅ 运行测试" in transcript
    assert not user.git("status", "--porcelain")


def results(user, request):
    """What the tools answered during the request, in order."""
    return [
        text for turn in user.agent.turns if request in turn.history for text in turn.tool_results
    ]


async def test_a_python_project_is_fixed_by_a_swarm_and_merged_unasked(user, codex):
    def collect(request):
        branches = set(re.findall(r"worktree-agent-\w+", " ".join(request.tool_results)))
        return bash(f"git merge --no-edit {' '.join(sorted(branches))}")

    for n in range(4):
        user.agent.on(f"part {n}", bash(f"echo 'N = {n}' > shop/part{n}.py; {COMMIT}"), "done")
    swarm = [
        tool_use("Agent", description=f"模块 {n}", prompt=f"part {n}", isolation="worktree")
        for n in range(4)
    ]
    user.agent.on(
        "总价不对",
        bash(".venv/bin/python -m unittest 2>&1 | tail -1"),
        bash("sed -i s/max/sum/ shop/cart.py"),
        bash("source .venv/bin/activate && PYTHONPATH=. python -m unittest -v tests.test_cart"),
        bash('for f in tests/test_*.py; do .venv/bin/python -m unittest "$f" || exit; done'),
        bash(COMMIT),
        Reply(swarm),
        collect,
        DELIVER,
        "改好了",
    )
    thread = await bind(user, codex, applications.add_python_application)

    await user.say(thread, "总价不对", "改好了")
    await merge(user, thread)

    failed, _, activated, looped, committed, *_ = results(user, "总价不对")
    assert "FAILED" in failed and "OK" in activated and "OK" in looped and "committed" in committed
    assert "sum(prices)" in (user.project / "shop/cart.py").read_text()
    assert len(list(user.project.glob("shop/part?.py"))) == 4


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("npm", path="/usr/local/bin:/usr/bin"), reason="needs npm")
async def test_a_web_project_is_served_photographed_and_merged_unasked(user, codex):
    def fetch(request):
        port = re.search(r"localhost:(\d+)", request.tool_results[0])[1]
        return bash(f"curl -s http://localhost:{port}/")

    user.agent.on(
        "总价不对",
        bash("npm test 2>&1 | grep '^# fail'"),
        bash("sed -i 's/Math.max(...prices)/prices.reduce((a, b) => a + b)/' cart.js"),
        bash("CI=1 npm run test --silent && (node --test cart.test.js | tail -8)"),
        ours("start_job"),
        fetch,
        ours("screenshot"),
        Reply([bash(COMMIT), DELIVER]),  # in one message, as the contract asks
        "改好了",
    )
    thread = await bind(user, codex, applications.add_node_application)

    await user.say(thread, "总价不对", "改好了")
    assert user.children("server.js")
    await merge(user, thread)

    failed, _, passed, _, page, screenshot, committed, delivered = results(user, "总价不对")
    assert delivered.startswith("Delivered")
    assert "fail 1" in failed and "fail 0" in passed and "committed" in committed
    assert "<h1>¥3</h1>" in page and "no coupon" in screenshot
    [picture] = [file for m in user.discord.bot_messages(thread) for file in m.attachments]
    assert picture.filename.endswith(".png")
    assert "reduce" in (user.project / "cart.js").read_text()
    await until(lambda: not user.children("server.js"), 60)
