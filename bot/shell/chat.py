"""`hermes-router chat`: the same router in a terminal, bound to the current directory."""

from __future__ import annotations

import hashlib
import select
import sys
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from bot import app, config, logs
from bot.errors import UserError
from bot.masking import Mask
from bot.terminal import Terminal
from bot.wording.catalogue import Catalogue
from bot.wording.pages import Typesetter
from router.records import TaskState
from router.router import Router
from router.workers import NEVER

PASTE_GAP = 0.05  # seconds; lines that come closer together are one message


async def main(arguments: Namespace) -> int:
    file, here = config.locate(arguments.config), Path.cwd().resolve()
    general = config.load(file)
    name, settings = _for_directory(general, here)
    mask = Mask(settings.secrets)
    typeset = Typesetter(Catalogue(settings), mask)
    terminal = Terminal(typeset, settings.data_dir / "downloads", partial(print, flush=True))
    machine = app.machine(general, file, settings.state_dir / "processes")
    with app.claim(settings.state_dir):
        logs.start(settings.state_dir, mask, echo=False)
        async with (
            app.open_router(settings, machine, terminal) as router,
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(app.stop_on_signal, tasks.cancel_scope)
            tasks.start_soon(router.serve)
            print(typeset.say("terminal.welcome"), end="\n\n")
            await router.receive(replace(terminal.message(f"bind project {name}"), origin="slash"))
            await _converse(router, terminal)
            tasks.cancel_scope.cancel()
    return 0


def _for_directory(general: config.Config, here: Path) -> tuple[str, config.Config]:
    """Each directory has a state of its own, so that a chat can run beside the bot."""
    named = (name for name, p in general.projects.items() if p.path and p.path.resolve() == here)
    name = next(named, here.name or "root")
    project = general.project(name).model_copy(update={"path": here})
    digest = hashlib.sha256(bytes(here)).hexdigest()[:12]
    changes = {"state_dir": general.state_dir / "chats" / digest, "projects": {name: project}}
    return name, general.model_copy(update=changes)


async def _converse(router: Router, terminal: Terminal) -> None:
    """A script on standard input is read a line at a time, each once the last is dealt with."""

    async def is_idle() -> bool:
        async with router.core.store.transaction() as tx:
            busy = {task.state for task in await tx.tasks.fronts()}
            has_mail = await tx.inbox.due() or await tx.outbox.due()
        return not (has_mail or busy & {TaskState.QUEUED, TaskState.RUNNING})

    while True:
        if not sys.stdin.isatty():
            await router.core.store.changed.until(is_idle, NEVER)
        if not (text := await anyio.to_thread.run_sync(_read, abandon_on_cancel=True)):
            return
        await terminal.hear(router, text.rstrip("\r\n"))


def _read() -> str:
    # Unbuffered, because a thread that waits inside sys.stdin holds a lock that exiting needs.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
        data = line = stdin.readline()
        while line and stdin.isatty() and select.select([stdin], [], [], PASTE_GAP)[0]:
            data += (line := stdin.readline())
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError("That line is not UTF-8. Set the terminal to UTF-8.") from None
