"""Starts `setup` in an iteration's worktree, and lets it outlast the turn that started it."""

from __future__ import annotations

import logging

import anyio

from relay.host import HostError
from relay.runs import digest
from router.execution.confinement import consent
from router.execution.setup.notices import SetupFailed, SetupNote
from router.model.records import Lane
from router.model.settings import Settings
from router.runtime import env_secrets
from router.runtime.context import AppContext
from router.runtime.setups import SetupRun
from router.store.agenda.cards import OpenCard, OpenCards
from router.store.database import Transaction

log = logging.getLogger(__name__)


def command_of(settings: Settings, lane: Lane) -> str:
    """The lane's `setup`. Nothing is set up in the user's own directory."""
    return settings.project(lane.project).setup if lane.workspace.branch else ""


async def is_skipped(tx: Transaction, lane: Lane, command: str) -> bool:
    """Whether the user chose to continue without this command. A changed one runs again."""
    return await tx.marks.get(_skip_mark(lane)) == _number(command)


async def set_skipped(tx: Transaction, lane: Lane, command: str) -> None:
    """Record the user's answer to a failure. An empty `command` means that it is to run again."""
    await tx.marks.set(_skip_mark(lane), _number(command))
    await OpenCards(tx).delete(_card_id(lane))


def start(app: AppContext, lane: Lane, place: int, user: int) -> SetupRun:
    """Start the lane's `setup`, unless it is running. The host skips one that has succeeded."""
    command, last = command_of(app.settings, lane), app.setups.latest.get(lane.id)
    if (running := app.setups.running(lane.id)) and running.command == command:
        return running
    run = SetupRun(lane, command, place, user)
    run.is_reported = bool(last and last.failure and last.is_reported and last.command == command)
    app.setups.start(run)
    return run


async def wait_for_setup(app: AppContext, lane: Lane, place: int, user: int) -> str:
    """Set the worktree up, outside a turn. Returns the failure, or an empty string."""
    command = command_of(app.settings, lane)
    async with app.store.transaction() as tx:
        if not command or await is_skipped(tx, lane, command):
            return ""
    run = start(app, lane, place, user)
    await run.ended.wait()
    return run.failure


async def serve(app: AppContext) -> None:
    async with anyio.create_task_group() as runs:
        while True:
            runs.start_soon(_run, app, *await app.setups.to_start.get())


async def _run(app: AppContext, run: SetupRun, earlier: SetupRun | None) -> None:
    try:
        if earlier:
            await earlier.ended.wait()
        with run.scope:
            run.failure = await _execute(app, run)
    except Exception as error:
        log.exception("the set-up failed unexpectedly")
        run.failure = repr(error)
    except anyio.get_cancelled_exc_class():
        run.scope.cancel()  # so that it is not taken for a success
        raise
    finally:
        run.ended.set()
        app.store.changed.notify()
    await _report(app, run)


async def _execute(app: AppContext, run: SetupRun) -> str:
    """Returns the failure, or an empty string."""
    project, workspace = run.lane.project, run.lane.workspace
    until = app.clock.now() + app.settings.claude.approval_hold
    try:
        how = await consent.ask_confinement(app, run.lane, run.place, run.user, until=until)
        if not how.may_run:
            run.lacks_consent = True
            return ""
        host = app.host_of(project)
        done = await host.set_up(workspace, run.command, how.is_confined, run.is_requested)
        if done:
            await env_secrets.learn_secrets(app, project, workspace)
    except HostError as error:
        return str(error)
    return done.transcript(run.command) if done and done.code != 0 else ""


async def _report(app: AppContext, run: SetupRun) -> None:
    if run.failure:
        # A turn that is under way reports the failure itself, if it comes to a command.
        async with app.worktrees.lock(run.lane.id), app.store.transaction() as tx:
            if not run.is_reported and app.setups.latest.get(run.lane.id) is run:
                run.is_reported = True
                await tx.outbox.add(run.place, SetupFailed(run.lane.id, run.failure), run.user)
                card = (_card_id(run.lane), "setup_failed", run.lane.id, run.place, tx.now)
                await OpenCards(tx).put(OpenCard(*card, run.command))
    elif not (run.scope.cancel_called or run.lacks_consent):
        async with app.store.transaction() as tx:
            await OpenCards(tx).delete(_card_id(run.lane))
            if run.is_requested:
                await tx.outbox.add(run.place, SetupNote("done"))


class SetupWork:
    """Lets `status` show a running set-up, and `stop` end it."""

    def __init__(self, app: AppContext) -> None:
        self._app = app

    async def doing(self, tx: Transaction, lane: int) -> str:
        is_alone = not await tx.tasks.count(lane)
        return "setting_up" if is_alone and self._app.setups.running(lane) else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        was_running = self._app.setups.running(lane) is not None
        self._app.setups.cancel(lane)
        # With a turn under way, the user counts the two as one.
        return int(was_running and not self._app.worktrees.is_locked(lane))


def _card_id(lane: Lane) -> str:
    return f"setup_failed:{lane.id}"


def _skip_mark(lane: Lane) -> str:
    return f"setup_skipped:{lane.id}:{lane.name}"


def _number(command: str) -> int:
    return int(digest(command)[:12], 16)
