"""All that works on the bot's own machine works on two others."""

import asyncio
import json
import re
import socket

import pytest

from tests.agent import ask, bash, ours, said
from tests.bot.web.site import new_session
from tests.relay.processes.test_subprocess import alive
from tests.remote.server import SECRET
from tests.rig import until

pytestmark = pytest.mark.temporal

ALLOWED = ["Bash(sh *)", "Bash(touch *)", "Bash(cp *)"]
SCRIPTS = {
    "wait.sh": "touch waiting; until test -e go; do sleep 0.1; done; rm waiting go",
    "hang.sh": "echo $$ > ../pid; exec sleep 600",
    # The variable is withheld from the agent, so the key is found only in the file.
    "leak.sh": 'echo "key=$MODEL_KEY$(cat ~/key)" > ../key; cp ../key out.txt; cat "$1" >> out.txt',
}


def attached(request):
    return re.search(r"this file: (.+)", "\n".join(said(request)))[1]


async def main_job(user, fleet, worker):
    for name, script in SCRIPTS.items():
        (worker.project / name).write_text(script)
    (worker.home / "key").write_text(worker.key)
    (worker.project / ".gitignore").write_text("out.txt\n")
    user.commit("Add scripts", cwd=worker.project)
    await worker.bind()
    thread = worker.thread()

    question = await user.say(thread, "build it", "Which store?")
    await user.discord.click(question, "SQLite")
    await user.sees(thread, "拦下了")
    card = await user.discord.wait_for(
        thread, lambda m: "允许" in str(user.discord.controls(m)), 60
    )
    await user.discord.click(card, "允许")
    await user.sees(thread, "sh wait.sh")
    await until((worker.worktree / "waiting").exists, 60)
    user.discord.say(thread, f"!steer also {worker.name}")
    await fleet.carried(worker, f"also {worker.name}")
    (worker.worktree / "go").touch()
    await user.sees(thread, "built")
    assert (worker.worktree / "approved").is_dir() and not (worker.worktree / "banned").exists()
    assert any(f"also {worker.name}" in json.dumps(turn.body) for turn in user.agent.turns)

    request = user.discord.say(thread, "copy it", attachments={"in.txt": b"x" * 2_500_000})
    await user.sees(thread, "copied", request, timeout=150)  # there and back, in some 26 pieces
    [sent] = [a for m in user.discord.bot_messages(thread) for a in m.attachments]
    assert sent.data == b"key=[secret]\n" + b"x" * 2_500_000

    user.discord.say(thread, "hang")
    pid = worker.worktree.with_name("pid")
    await until(lambda: pid.exists() and pid.read_text(), 60)
    sleeper = int(pid.read_text())
    assert alive(sleeper)
    await user.say(thread, "停止", "已停止")
    await until(lambda: not alive(sleeper), 60)

    await user.say(thread, "commit it", "committed")
    await user.say(thread, "完成迭代", "已合并到 `main`")
    assert (worker.project / "login.py").exists()
    await until(lambda: "| merged |" in (worker.project / ".cc/STATE.md").read_text(), 60)
    status = (await user.say(thread, "状态", f"运行在：{worker.name}")).content
    assert "主机 home：在线" in status and "主机 rented：在线" in status


async def test_the_main_job_runs_on_each_worker_and_no_key_leaves_one(user, fleet):
    steps = (bash("touch banned"), bash("git init -q approved"), bash("sh wait.sh"))
    user.agent.on("build it", ask("Which store?"))
    user.agent.on("SQLite", *steps, bash("sh -c true"), "built")
    user.agent.on(
        "copy it",
        lambda request: bash(f"sh leak.sh {attached(request)}"),
        ours("send_file", path="out.txt"),
        lambda request: f"copied with {request.headers['x-api-key']}",
    )
    user.agent.on("hang", bash("sh hang.sh"))
    commit = bash("sh -c 'rm -rf approved; touch login.py; git add -A; git commit -qm work'")
    user.agent.on("commit it", commit, ours("deliver", tier="T1", summary="login"), "committed")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    await fleet.start(
        "20s",
        claude={"allowed_tools": ALLOWED},
        review={"reviewer": "off"},
        status_after="200ms",
        web={"port": port},
    )
    await user.say(user.channel, "绑定项目 shop", "📌")
    await user.say(user.channel, "!remember --global --hard --match 'touch ban' Never", "硬性")

    await asyncio.gather(*(main_job(user, fleet, worker) for worker in fleet.workers))

    keys = {worker.key for worker in fleet.workers}
    assert {probe.headers["x-api-key"] for probe in user.agent.probes} == keys
    assert not user.worktrees()
    history = fleet.history()
    assert b"hermes-home" in history
    private = (
        "copied with",
        "build it",
        "on-home",
        "login.py",
        "open_workspace",
        "machine-home",
    )
    assert not [text for text in (*private, SECRET, user.discord.token) if text.encode() in history]
    decrypted = await fleet.carried(fleet.workers[0], "copied with [secret]")
    assert not any(key in decrypted for key in keys)
    link = (await user.shell("web")).stdout.strip()
    async with new_session() as session, session.get(link) as page:
        assert re.search(r"主机.*home.*在线.*rented.*在线", await page.text(), re.S)
    report = json.loads((await user.shell("doctor", "--json")).stdout)
    found = {f["check"]: f["state"] for f in report["findings"] if f["check"].startswith("host.")}
    assert list(found.values()) == ["ok", "skip", "ok"] * 2  # the sandbox is off
