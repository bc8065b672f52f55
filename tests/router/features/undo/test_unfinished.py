"""What comes after an undo that is stored but not yet carried out."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from relay.git.checkpoints import restoring as files
from relay.host import HostError
from router.features.undo import restoring
from router.model.notices import ForkOpened
from tests.router.features.delivery.conftest import shop  # noqa: F401
from tests.router.features.delivery.shop import COMMIT
from tests.router.features.undo.test_undo import work  # noqa: F401


@pytest.fixture
def slow_undo(work, monkeypatch):  # noqa: F811
    """Commits `kept`, then `regretted`, and undoes that. The undo begins when the block ends."""
    released, pool = asyncio.Event(), restoring.KeyedWorkerPool

    def slow_pool(changed, due, carry_out):
        async def later(lane):
            await released.wait()
            await carry_out(lane)

        return pool(changed, due, later)

    @asynccontextmanager
    async def block():
        monkeypatch.setattr(restoring, "KeyedWorkerPool", slow_pool)
        await work.turn(f"touch kept; {COMMIT}")
        await work.turn(f"touch regretted; {COMMIT}")
        await work.harness.restart()
        await work.thread.say("!undo")
        await work.harness.restart(crash=True)
        yield work
        released.set()
        await work.harness.until_idle()

    return block()


async def test_finish_merges_what_the_undo_leaves(slow_undo):
    async with slow_undo as iteration:
        await iteration.thread.say("finish iteration")

    assert iteration.shop.files() == ["README.md", "kept"]


async def test_finish_is_cancelled_if_the_undo_fails(slow_undo, monkeypatch):
    async def fail(*_):
        raise HostError("disk full")

    monkeypatch.setattr(files, "_restore_files", fail)
    async with slow_undo as iteration:
        await iteration.thread.say("finish iteration")

    assert iteration.thread.unread()[-1] == "RestoreFailed.undo"
    assert iteration.shop.files() == ["README.md"]


async def test_a_fork_has_the_files_and_the_conversation_that_the_undo_leaves(slow_undo):
    async with slow_undo as iteration:
        await iteration.thread.say("!fork")
    undone = iteration.shop.tasks[-1].spec.prompt.id

    await iteration.harness.thread(place=iteration.thread.last(ForkOpened).place).say("look")

    assert iteration.sh("git ls-files").split() == ["README.md", "kept"]
    assert iteration.shop.tasks[-1].spec.resume_at == f"before {undone}"


@pytest.mark.parametrize(
    ("command", "reply"), [("!base main", "DeliveryNote.base_busy"), ("!copy", "CopyEnded.busy")]
)
async def test_other_commands_that_change_the_files_are_refused(slow_undo, command, reply):
    async with slow_undo as iteration:
        assert await iteration.thread.ask(command) == [reply]
