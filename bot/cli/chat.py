"""`hermes-router chat`: the same router in a terminal, bound to the current directory."""

from __future__ import annotations

import hashlib
import io
import select
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

import anyio

from bot import app, config, logs
from bot.reloading.watcher import ConfigWatcher
from bot.render.renderer import Renderer
from bot.surfaces.terminal import Terminal, TerminalCatalogue
from relay.masking import LearningMask
from router.api import Router

PASTE_GAP = 0.05  # seconds; lines that come closer together are one message
LONGEST_LINE = 4095  # bytes; a Linux terminal silently drops the rest of a line


async def main(arguments: Namespace) -> int:
    here = Path.cwd().resolve()
    file = config.locate(arguments.config, project=here)
    base = config.load(file)
    name = _project_name(base, here)
    adapt = partial(_for_directory, name, here)
    settings = adapt(base)
    mask = LearningMask(settings.secrets, settings.state_dir)
    render = Renderer(TerminalCatalogue(settings), mask)
    terminal = Terminal(render, settings.data_dir / "downloads", partial(print, flush=True))
    watcher = ConfigWatcher(file, base, mask)
    with app.claim(settings.state_dir):
        logs.start(settings.state_dir, mask, echo=False)
        async with (
            app.open_router(watcher, terminal, render, adapt) as router,
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(app.stop_on_signal, tasks.cancel_scope)
            await terminal.start(router, name)
            tasks.start_soon(router.serve)
            tasks.start_soon(watcher.serve)
            await _read_input(router, terminal)
            tasks.cancel_scope.cancel()
    return 0


def _project_name(base: config.Config, here: Path) -> str:
    named = (name for name, p in base.projects.items() if p.path and p.path.resolve() == here)
    return next(named, here.name or "root")


def _for_directory(name: str, here: Path, base: config.Config) -> config.Config:
    """The config for `here`. It has its own state, to run beside the bot."""
    project = base.project(name).model_copy(update={"path": here})
    digest = hashlib.sha256(bytes(here)).hexdigest()[:12]
    changes = {"state_dir": base.state_dir / "chats" / digest, "projects": {name: project}}
    return base.model_copy(update=changes)


async def _read_input(router: Router, terminal: Terminal) -> None:
    """Pass input to the terminal surface. Piped lines wait until the router is idle."""
    while True:
        if not sys.stdin.isatty():
            await router.wait_until_idle()
        if not (data := await _next_input()):
            return
        if sys.stdin.isatty() and LONGEST_LINE in map(len, data.split(b"\n")):
            terminal.show_text("terminal.cut_short")
            continue
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:  # also what erasing half of a Chinese character leaves
            terminal.show_text("terminal.not_utf8")
        else:
            await terminal.handle_line(router, text.rstrip("\r\n"))


async def _next_input() -> bytes:
    """A line, or all the lines of a paste. Empty at the end of the input."""
    # Unbuffered, so that `select` knows of all that is unread.
    with io.FileIO(sys.stdin.fileno(), closefd=False) as stdin:
        # Polled, because exiting would wait for a thread that waits for the user.
        while not select.select([stdin], [], [], 0)[0]:  # noqa: ASYNC110
            await anyio.sleep(PASTE_GAP)
        return await anyio.to_thread.run_sync(_read_lines, stdin)


def _read_lines(stdin: io.FileIO) -> bytes:
    data = line = stdin.readline()
    while line and stdin.isatty() and select.select([stdin], [], [], PASTE_GAP)[0]:
        data += (line := stdin.readline())
    return data
