"""`setup` and the checks run the branch's code: confined, or only if the user has allowed it."""

import pytest

from relay.runs import Answered, PendingToolCall
from router.execution.confinement.notices import UnconfinedAsked
from router.features.delivery.notices import DeliveryStatus, Halted
from tests.router.commands.test_agenda import waiting
from tests.router.fakes import NO_SANDBOX
from tests.router.features.delivery.shop import COMMIT, MERGED, gate_states
from tests.router.harness import MINUTE

AUTO = {"claude": {"sandbox": "auto"}}
CARD = "UnconfinedAsked.open"


def script(shop, name):
    """A committed script that leaves a trace outside the worktree, if it can."""
    shop.sh(f"echo 'echo {name} >> {shop.root}/ran' > {name}.sh; {COMMIT}")
    return f"sh {name}.sh"


def traces(shop):
    return shop.sh(f"cat {shop.root}/ran 2> /dev/null || :").split()


@pytest.mark.sandbox
@pytest.mark.parametrize("setting", ["setup", "load_check", "smoke_check"])
async def test_an_edited_script_cannot_leave_the_copy_and_an_honest_one_passes(shop, setting):
    shop.sh(f"echo 'touch built' > run.sh; echo built > .gitignore; {COMMIT}")
    thread = await shop.open(settings=AUTO, **{setting: "sh run.sh"})

    said = await shop.merge(thread, f"echo 'echo out >> {shop.root}/ran' > run.sh")

    assert said == ["Halted.gate"] and traces(shop) == []
    assert "This ran in the sandbox" in thread.last(Halted).findings[0].detail
    assert await shop.merge(thread, "echo 'touch built /tmp/scratch' > run.sh") == MERGED


async def test_with_no_sandbox_one_card_covers_the_iteration_even_after_a_restart(shop):
    shop.harness.host.sandbox = NO_SANDBOX
    commands = {"load_check": script(shop, "load"), "smoke_check": script(shop, "smoke")}
    thread = await shop.open(settings=AUTO, **commands)

    assert await shop.merge(thread, "touch a") == [CARD]
    card = thread.last(UnconfinedAsked)
    assert card.commands == ("sh load.sh", "sh smoke.sh") and traces(shop) == []
    await shop.harness.restart()
    await thread.press(card.actions[0])

    assert thread.unread()[-1:] == MERGED and traces(shop) == ["load", "smoke"]
    await shop.harness.restart()
    assert await shop.merge(thread, "touch b") == MERGED
    assert await shop.merge(shop.harness.thread(), "touch c") == [CARD]


async def test_refused_checks_are_unverified_until_the_user_allows_them(shop):
    shop.harness.host.sandbox = NO_SANDBOX
    thread = await shop.open(settings=AUTO, smoke_check=script(shop, "smoke"))
    await shop.merge(thread, "touch a")

    assert await thread.ask("!unconfined REFUSE") == ["UnconfinedNote.refused", *MERGED]

    assert gate_states(thread)[2:4] == ["unverified", "unverified"] and traces(shop) == []
    assert thread.last(DeliveryStatus).gates.checks[2].finding.why == "not_run"
    assert await thread.ask("！unconfined 允许") == ["UnconfinedNote.allowed"]
    assert await shop.merge(thread, "touch b") == MERGED and traces(shop) == ["smoke"]


async def test_a_request_goes_on_without_its_set_up_while_the_card_is_unanswered(shop):
    shop.harness.host.sandbox = NO_SANDBOX
    thread = await shop.open(settings=AUTO, setup=script(shop, "setup"))

    shop.harness.host.next_run(
        PendingToolCall("1", "Bash", "ls", "ls", is_shell=True), Answered("ok")
    )
    assert CARD in await thread.ask("hello")
    await shop.harness.wait(5 * MINUTE)

    assert "Answer" in thread.unread() and traces(shop) == []
    assert await waiting(shop.harness) == ["unconfined"]
    await thread.press(thread.last(UnconfinedAsked).actions[0])
    assert await waiting(shop.harness) == []
    await thread.ask("again")
    assert traces(shop) == ["setup"]


@pytest.mark.parametrize(
    "claude", [{"sandbox": "off"}, {"sandbox": "auto", "permission_mode": "bypassPermissions"}]
)
async def test_a_user_who_wants_no_sandbox_is_not_asked(shop, claude):
    shop.harness.host.sandbox = NO_SANDBOX
    thread = await shop.open(settings={"claude": claude}, smoke_check=script(shop, "smoke"))

    assert await shop.merge(thread, "touch a") == MERGED and traces(shop) == ["smoke"]
    assert await thread.ask("!unconfined refuse") == ["UnconfinedNote.off"]
