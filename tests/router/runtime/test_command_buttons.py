"""Buttons that run a typed command."""

from router.model.messages import Action
from router.model.notices import Overview
from router.runtime.command_buttons import run_command


async def test_a_commands_button_does_what_typing_it_does(harness):
    thread = harness.thread()
    await thread.say("hello")
    await thread.say("status")
    await thread.press(Action.for_command("status"))
    typed, pressed = thread.all(Overview)
    assert typed == pressed


async def test_a_double_tap_just_before_a_restart_runs_the_command_once(harness):
    thread = harness.thread()
    await thread.say("hello")
    async with harness.store.transaction() as tx:
        for _ in range(2):
            await run_command(tx, thread.pressing(Action.for_command("status")), "status")
    await harness.restart(crash=True)
    assert len(thread.all(Overview)) == 1
