"""The guided set-up, from a script and on a terminal."""

import os
import pty
import re
import signal
import subprocess
import tomllib
from contextlib import contextmanager, suppress
from pathlib import Path

from discord import Permissions
from yarl import URL

from tests.rig import Proxy, until

USUAL = ".config/hermes-router/config.toml"


def lines(*answers):
    return "".join(f"{answer}\n" for answer in answers)


async def test_init_asks_again_until_each_answer_is_good_then_writes_a_private_config(user):
    discord, home = user.discord, user.world.home
    (odd := home / '我的 "新" 项目').mkdir()
    discord.rest.fail(1, 503, "GET /users/@me")
    async with Proxy() as proxy:
        done = await user.shell(
            "init",
            stdin=lines(
                *("9", "２"),
                *("not a token", "", "a-wrong-token", f"Bot {discord.token} "),
                *("socks5://127.0.0.1:1", proxy.url),
                *("~/nowhere", f"~/{odd.name}，{user.world.work}"),
                "PLAN",
            ),
        )
        assert "GET /api/v10/users/@me" in proxy.seen
    assert (done.returncode, done.stderr) == (0, "")
    assert (home / USUAL).stat().st_mode & 0o777 == 0o600
    assert tomllib.loads((home / USUAL).read_text()) == {
        "language": "en",
        "project_roots": [str(odd), str(user.world.work)],
        "discord": {
            "token": discord.token,
            "allowed_users": [discord.owner.id],
            "proxy": proxy.url,
        },
        "claude": {"permission_mode": "plan"},
    }
    for words in ("not a token", "refused that token", "HTTP 503", "SOCKS", "hermes-router run"):
        assert words in done.stdout
    assert discord.token not in done.stdout and " sandbox: The sandbox " in done.stdout
    assert not user.world.model.requests and not user.state.exists()
    invite = URL(next(word for word in done.stdout.split() if "oauth2" in word)).query
    assert invite["client_id"] == str(discord.bot.id)
    assert invite["scope"] == "bot applications.commands"
    asked = Permissions(int(invite["permissions"]))
    assert asked.send_messages_in_threads and asked <= Permissions(326417632320)


async def test_an_existing_config_is_replaced_only_on_a_yes_and_a_last_answer(user):
    user.configure()
    before = user.config_file.read_text()
    user.discord.gateway.disallow_intents = True

    kept = await user.shell("init", stdin=lines("English", ""))
    assert kept.returncode == 1 and "stays as it is" in kept.stdout
    cut_off = await user.shell("init", stdin=lines("en", "y", user.discord.token, ""))
    assert cut_off.returncode == 78 and "No config was written" in cut_off.stderr
    assert cut_off.stdout.count("not allowed to read messages") == 2
    assert user.config_file.read_text() == before

    user.env = {"GIT_AUTHOR_NAME": ""}
    done = await user.shell("init", stdin=lines("", "y", user.discord.token, "y", "", ""))
    assert "! git: " in done.stdout and "oauth2" in done.stdout.partition("已写入")[2]
    assert "已写入" in done.stdout and "acceptEdits" in user.config_file.read_text()
    assert user.config_file.stat().st_mode & 0o777 == 0o600


async def test_run_with_no_config_and_no_terminal_says_what_to_do(user):
    done = await user.shell("run")
    assert done.returncode == 78 and "hermes-router init" in done.stderr
    assert Path(re.search("copy (.+) to ", done.stderr)[1]).is_file()
    assert not user.discord.rest.calls


@contextmanager
def on_terminal(user, command):
    """The process, a way to answer a prompt once it shows, and all that the screen has shown."""
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    screen = bytearray()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    where = {"env": user.world.env(), "cwd": user.world.work, "start_new_session": True}
    process = subprocess.Popen([user.program, command], **streams, **where)

    def shows(prompt):
        with suppress(BlockingIOError):
            screen.extend(os.read(ours, 65536))
        return prompt.encode() in screen

    async def answer(prompt, text=None):
        await until(lambda: shows(prompt), 90)
        if text is not None:
            os.write(ours, f"{text}\n".encode())

    try:
        yield process, answer, screen
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


async def test_run_on_a_terminal_sets_up_with_the_token_hidden_and_then_serves(user):
    for repository in ("Code/site/.git", "Music/album/.git"):
        (user.world.home / repository).mkdir(parents=True)
    with on_terminal(user, "run") as (_, answer, screen):
        await answer("[1]:", "2")
        await answer("not shown", user.discord.token)
        await answer(f"[{user.world.home / 'Code'}]", "")
        await answer("Not as root", "")
        await answer("Where does the model come from", "url")
        await answer("base URL", user.world.model.url)
        await answer("if it needs none", "sk-pasted-on-a-terminal")
        await answer("The model's name", "")
        await answer("connected")
        await user.say(user.channel, "bind project site", "is now project")
    assert user.discord.token.encode() not in screen and b"sk-pasted" not in screen


async def test_one_ctrl_c_leaves_init_with_nothing_written(user):
    with on_terminal(user, "init") as (process, answer, _):
        await answer("[1]:", "2")
        await answer("not shown")
        process.send_signal(signal.SIGINT)
        await until(lambda: process.poll() is not None)
    assert process.returncode == 130 and not (user.world.home / USUAL).exists()
