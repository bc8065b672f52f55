"""Files and quoted messages on their way to the agent, and files on their way back."""

import base64
import re
from pathlib import Path

from tests.agent import bash, ours, said
from tests.rig import tool_use

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def paths(request):
    return [Path(path) for path in re.findall(r"this file: (.+)", "\n".join(said(request)))]


async def test_attachments_are_kept_apart_and_read_without_an_approval(user):
    discord = user.discord
    user.agent.on(
        "看附件",
        lambda request: tool_use("Read", file_path=str(paths(request)[1])),
        lambda request: f"读到 {request.tool_results[0]}",
    )
    files = [
        ("../需求 v1.txt", "第一份".encode()),
        discord.file("_v1.txt", "第二份".encode(), title="需求 v1"),
        discord.file("screenshot.bin", PNG, None),
        ("fake.png", b"not a picture"),
        ("huge.zip", bytes(26 * 1024 * 1024)),
    ]
    await user.start()
    thread = user.thread()
    user.discord.rest.fail(1, 404, "GET /attachments/")  # as an expired URL does
    await user.say(thread, "看附件", "第二份", attachments=files)

    turn = user.agent.turns[0]
    assert said(turn)[0] == "看附件"
    assert [path.name for path in paths(turn)[:2]] == ["需求_v1.txt"] * 2
    assert [path.read_text() for path in paths(turn)[:2]] == ["第一份", "第二份"]
    assert [b["source"]["media_type"] for b in turn.turn if b["type"] == "image"] == ["image/png"]
    assert "'huge.zip' was not passed on: it is over the limit of 25 MB" in "".join(said(turn))
    assert "`huge.zip` 超过 25 MB" in user.shown(thread)[1]
    assert not user.git("status", "--porcelain", cwd=user.worktrees()[0])


async def test_a_forward_and_a_reply_arrive_but_a_voice_note_and_a_sticker_do_not(user):
    discord = user.discord
    report = discord.say(
        discord.add_channel("bugs"),
        "登录报 500",
        author=discord.stranger,
        attachments={"log.txt": b"trace"},
    )
    await user.start()
    thread = user.thread()
    await user.say(thread, "", "[voice]", voice=True)
    await user.say(thread, "", "贴纸没有转给", sticker="wave")
    assert not user.world.model.requests

    answer = await user.sees(thread, "echo: ", discord.forward(thread, report))
    [turn] = user.agent.turns
    assert re.match(r"The user forwarded.*another person's.*\n> 登录报 500", said(turn)[0])
    assert paths(turn)[0].read_text() == "trace"

    await user.say(thread, "这句什么意思", reply_to=answer)
    request, context = said(user.agent.turns[-1])
    assert request == "这句什么意思" and "a reply to" in context and "> echo: " in context


async def test_the_agent_sends_files_from_its_own_directories_only(user):
    (user.project / ".gitignore").write_text(".env\n")
    (user.project / ".worktreeinclude").write_text(".env\n")
    user.commit("Keep .env out")
    (user.project / ".env").write_text("PASSWORD=1\n")
    make = f"echo 报告 > 报告.txt; ln -s {user.config_file} link; truncate -s 11M big.bin"
    sends = [ours("send_file", path=path) for path in ("link", ".env", "big.bin", "报告.txt")]
    table = "| 项目 | 结果 |\n|---|---|\n| 登录 | 通过 |"
    user.agent.on("发文件", bash(make), *sends, table)
    user.agent.on("再发", ours("send_file", path="报告.txt", caption="这是报告"), "发了")
    await user.start(claude={"allowed_tools": ["Bash"]})
    thread = user.thread()
    answer = await user.say(thread, "发文件", "通过")

    posted = [a for message in user.discord.bot_messages(thread) for a in message.attachments]
    assert [file.data.decode() for file in posted] == ["报告\n"]
    link, env, big, sent = (turn.tool_results[0] for turn in user.agent.turns[2:])
    assert (
        "outside" in link and ".worktreeinclude" in env and "Over 10 MB" in big and "Sent" in sent
    )
    assert "big.bin" in user.shown(thread)[1]
    assert answer.content.startswith("```\n项目  结果\n")

    user.discord.deny(user.channel, "attach_files")
    assert "没能附上" in (await user.say(thread, "再发", "这是报告")).content
