"""What a follow-up waits for, counted with every feature on and a real repository."""

import asyncio
import os
from types import SimpleNamespace

import anyio
import pytest

from relay import runs
from relay.secrets.env_files import EnvFiles
from router.features.memory.hindsight.mirror import Mirror
from router.model.notices import Answer
from tests.router.features.delivery.conftest import shop  # noqa: F401

SECRET = "winter-2031-kq8Zr4"
REPLY = (runs.Wrote("done"), runs.TurnEnding("end"), runs.Answered("done"))


@pytest.fixture
async def thread(shop):  # noqa: F811
    """A thread with a session. Background workers then stay in their pause."""
    thread = await shop.open(settings={"claude": {"sandbox": "auto"}})
    await thread.say("first")
    shop.harness.clock.pause = asyncio.Event().wait
    return thread


async def test_it_runs_no_program_and_waits_for_few_commits(shop, thread, monkeypatch):  # noqa: F811
    harness, steps = shop.harness, []

    def note(owner, name, step):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: steps.append(step) or original(*a, **k))

    note(anyio, "open_process", "program")
    note(os, "fsync", "file synced")
    note(EnvFiles, "fingerprints", "folders searched")
    note(harness.store._db, "commit", "commit")
    note(harness.host, "unscripted", "REQUEST")
    note(harness.surface, "send", "ANSWER")
    shop.turns.append(("", *REPLY))

    assert await thread.ask("second") == ["Answer"]

    assert steps[: steps.index("ANSWER")] == [
        *["commit"] * 4,  # the message, its task, the task's start, and that it was sent
        "REQUEST",
        "folders searched",
        *["commit"] * 3,  # the first output, the text, and the outcome
    ]


async def test_a_secret_from_between_two_turns_is_known_before_any_output(shop, thread):  # noqa: F811
    (shop.path / ".env").write_text(f"API_KEY={SECRET}\n")
    shop.harness.host.next_run()
    await thread.say("second")
    assert shop.harness.router.app.mask(SECRET) != SECRET


async def test_a_new_sessions_request_waits_until_the_secrets_are_known(shop, thread):  # noqa: F811
    harness, shown = shop.harness, []
    await thread.say("new session")
    (shop.path / ".env").write_text(f"API_KEY={SECRET}\n")

    def answer(_spec):
        shown.append(harness.router.app.mask(SECRET))
        return [runs.Answered("done")]

    harness.host.unscripted = answer
    await thread.say("second")

    assert shown == ["[secret]"]


async def test_a_secret_from_a_call_that_was_cut_off_is_known_by_the_end(shop, thread):  # noqa: F811
    shop.harness.host.next_run(runs.ToolStarted("Bash: ./make-key"))
    await thread.say("second")
    (shop.worktree / ".env").write_text(f"API_KEY={SECRET}\n")

    await shop.harness.continue_run(runs.Answered(f"it is {SECRET}"))

    assert thread.last(Answer) and shop.harness.router.app.mask(SECRET) != SECRET


async def test_a_request_is_copied_to_hindsight_only_once_its_secrets_are_known(shop, thread):  # noqa: F811
    app, sent = shop.harness.router.app, []
    await thread.say(f"use {SECRET}")
    (shop.path / ".env").write_text(f"API_KEY={SECRET}\n")  # which the run has not read

    class RecordingMirror(Mirror):
        async def _send(self, app, event):
            sent.append(app.mask(event.text))

    await RecordingMirror(SimpleNamespace(url="unused"), app.mask).flush(app)

    assert "use [secret]" in sent
