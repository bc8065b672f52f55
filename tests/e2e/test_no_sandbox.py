"""A machine that lacks bubblewrap, with the settings that `init` writes."""

import shutil

from tests.agent import bash


async def test_commands_ask_and_doctor_gives_the_command_that_installs_a_sandbox(user):
    tools = user.world.root / "bin"
    tools.mkdir()
    for name in ("git", "sh", "bash"):
        (tools / name).symlink_to(shutil.which(name))
    user.env = {"PATH": str(tools)}
    user.agent.on("Commit", bash("git commit --allow-empty -m Empty"), "Committed")
    await user.start(language="en", claude={"sandbox": "auto"})

    card = await user.say(thread := user.thread(), "Commit", "git commit --allow-empty")
    assert "Empty" not in user.git("log", "--all", "--format=%s")
    await user.say(thread, "yes", "Committed")
    assert card.pinged and "Empty" in user.git("log", "--all", "--format=%s")

    report = (await user.shell("doctor")).stdout
    assert "! sandbox: The sandbox does not work here, so commands ask" in report
    assert "sudo apt-get install -y bubblewrap socat" in report
