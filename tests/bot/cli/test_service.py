"""What `service install` writes would start the bot, whatever its paths hold."""

import plistlib
import shlex
import subprocess
import sys

import pytest

from bot.cli.service import Service, launchd
from tests.rig import until

ODD = '我的 100% <a&b> $HOME "x"'


@pytest.mark.skipif(sys.platform == "darwin", reason="there it writes a launchd agent")
async def test_the_unit_has_full_paths_and_no_secret_and_keeps_an_edited_one(user):
    user.config_file = user.world.root / f"{ODD}.toml"
    user.configure(language="en", providers=[{"name": "kimi", "api_key_env": "KIMI_KEY"}])
    user.env = {"PATH": f"/{ODD}:.:/bin:/bin", "KIMI_KEY": "s3cret", "https_proxy": "s3cret"}
    unit = user.world.home / ".config/systemd/user/hermes-router.service"
    unit.parent.mkdir(parents=True)
    unit.write_text("edited")

    named = ("--config", user.config_file.name)
    said = (await user.shell("service", "install", *named, cwd=user.world.root)).stdout

    text = unit.read_text()
    keys = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    config = str(user.config_file).replace("%", "%%")
    assert shlex.split(keys["ExecStart"]) == [f":{user.program}", "run", "--config", config]
    assert shlex.split(keys["Environment"]) == [f"PATH=/{ODD}:/bin".replace("%", "%%")]
    assert keys["RestartPreventExitStatus"] == "78"
    assert keys["OOMPolicy"] == "continue"  # a build that is killed for memory stops nothing else
    variables = user.state / "service.env"
    assert keys["EnvironmentFile"] == f"-{variables}" and variables.stat().st_mode & 0o77 == 0
    assert "s3cret" not in text + said and user.discord.token not in text + said
    for words in (str(variables), "KIMI_KEY, ", ", https_proxy", "systemctl --user enable"):
        assert words in said
    assert unit.with_suffix(".service.bak").read_text() == "edited"


async def test_with_no_config_no_service_is_written(user):
    done = await user.shell("service", "install")
    assert done.returncode == 78 and "hermes-router init" in done.stderr
    assert not list(user.world.home.iterdir())


def launch(script, state):
    """Start an agent's program as launchd would."""
    service = Service(("/bin/sh", "-c", script, str(state / "out")), "/usr/bin:/bin", state)
    agent = plistlib.loads(launchd(service).text.encode())
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    return subprocess.Popen(agent["ProgramArguments"], env=agent["EnvironmentVariables"])


@pytest.mark.parametrize(("ours", "seen"), [(0, 0), (1, 1), (78, 0)])
def test_launchd_gets_the_keys_and_restarts_only_after_a_crash(tmp_path, ours, seen):
    (state := tmp_path / ODD).mkdir()
    (state / "service.env").write_text("KEY='a b'\n")
    assert launch(f'echo "$KEY" > "$0"; exit {ours}', state).wait() == seen
    assert (state / "out").read_text() == "a b\n"


async def test_stopping_the_launchd_agent_lets_the_bot_shut_down(tmp_path):
    script = """trap 'echo clean > "$0"; exit' TERM; : > "$0"; while :; do sleep 0.05; done"""
    process = launch(script, tmp_path)
    await until((tmp_path / "out").exists)
    process.terminate()
    assert process.wait() == 0 and (tmp_path / "out").read_text() == "clean\n"


# As launchd: `bootout` returns at once, and `bootstrap` fails until the old agent has stopped.
LAUNCHCTL = """#!/bin/sh
cd "$(dirname "$0")"
case $1 in
bootout) [ -e running ] || exit 3; mv running stopping ;;
bootstrap)
    [ -e stopping ] || [ ! -f "$3" ] && { echo "Bootstrap failed: 5" >&2; exit 5; }
    : > running ;;
esac
"""
SLEEP = """#!/bin/sh
cd "$(dirname "$0")"
echo >> waited; [ $(wc -l < waited) -lt 20 ] || rm -f stopping
"""


@pytest.mark.parametrize(("was_running", "has_file"), [(True, True), (False, True), (False, False)])
def test_the_printed_commands_leave_the_launchd_agent_running_or_say_why_not(
    tmp_path, monkeypatch, was_running, has_file
):
    monkeypatch.setenv("HOME", str(tmp_path / ODD))
    agent = launchd(Service(("/bin/true",), "/bin", tmp_path))
    agent.file.parent.mkdir(parents=True)
    for name, script in {"launchctl": LAUNCHCTL, "sleep": SLEEP}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    if has_file:
        agent.file.write_text(agent.text)
    if was_running:
        (tmp_path / "running").touch()

    env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    said = subprocess.check_output(["sh", "-ec", "\n".join(agent.commands)], env=env, text=True)

    assert (tmp_path / "running").exists() == has_file
    assert said.strip() == ("" if has_file else "Bootstrap failed: 5")
