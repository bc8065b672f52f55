"""Builds a router from the config: its database, its local host, its features and a surface."""

from __future__ import annotations

import fcntl
import os
import signal
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from bot import hosts, requirements
from bot.config import Config
from bot.errors import UserError
from bot.features import features
from bot.forges import ConfiguredForges
from bot.reloading.watcher import ConfigWatcher
from bot.render.renderer import Renderer
from bot.transcription import transcribe
from relay.local import LocalHost, Machine
from router.api import (
    HOSTS,
    AppContext,
    CommitCounter,
    Notice,
    Router,
    Store,
    Surface,
    SystemClock,
    backups,
    storage_errors,
    transcription,
)


def machine(config: Config, config_file: Path | None, process_dir: Path) -> Machine:
    """The settings of the local host. `process_dir` is where it records its child processes."""
    return Machine(
        process_dir,
        config.data_dir,
        os.environ,
        config.claude.command,
        config.project_roots,
        private=(config.state_dir, *([config_file] if config_file else [])),
        secrets=config.withheld,
        codex=config.review.command,
        project_paths=tuple(project.path for project in config.projects.values() if project.path),
    )


@contextmanager
def claim(state_dir: Path) -> Iterator[None]:
    """Create the private state directory, and lock other instances out of it."""
    with storage_errors(state_dir):
        state_dir.mkdir(parents=True, exist_ok=True)
        state_dir.chmod(0o700)
        lock = os.open(state_dir / "lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        with storage_errors(state_dir):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(
                    f"Another hermes-router is already using {state_dir}. "
                    "Stop it first, or give this one a `state_dir` of its own."
                ) from None
        yield
    finally:
        os.close(lock)


@asynccontextmanager
async def open_host(watcher: ConfigWatcher, process_dir: Path) -> AsyncIterator[LocalHost]:
    """Open the local host, which then follows the config."""

    def current() -> Machine:
        configured = machine(watcher.running, watcher.file, process_dir)
        return replace(configured, secrets=watcher.withheld)

    async with LocalHost.open(current()) as host:
        watcher.listeners.append(lambda _config, _notice: host.reconfigure(current()))
        yield host


@asynccontextmanager
async def open_router(
    watcher: ConfigWatcher,
    surface: Surface,
    render: Renderer,
    adapt: Callable[[Config], Config] = lambda config: config,
) -> AsyncIterator[Router]:
    """Open the database and the local host. The caller must hold `claim(state_dir)`.

    The router follows the config while `watcher.serve` runs, and gets it through `adapt`.
    """
    config, mask = adapt(watcher.running), watcher.mask
    await requirements.check(config)
    clock, links = SystemClock(), await hosts.links(config)
    backups.detect_restore(config.database)
    async with (
        Store.open(config.database, clock, commit_counter=CommitCounter(config.state_dir)) as store,
        open_host(watcher, config.state_dir / "processes") as host,
    ):
        voice = transcription(partial(transcribe, config.discord))
        enabled = [*features(config, mask), voice, *([HOSTS] if links else [])]
        forges = ConfiguredForges(lambda: watcher.running, host, mask, clock.now)
        app = AppContext(config, store, host, surface, clock, links, mask, forges)
        router = Router(app, enabled)

        async def reconfigure(edited: Config, notice: Notice | None) -> None:
            render.translate.settings = edited
            hosts.reconfigure(links, edited)
            await router.reconfigure(adapt(edited), notice)

        watcher.listeners.append(reconfigure)
        yield router


async def stop_on_signal(scope: anyio.CancelScope) -> None:
    """Cancel `scope` on SIGTERM, SIGINT or, unless started under nohup, SIGHUP."""
    is_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    hang_up = [] if is_nohup else [signal.SIGHUP]
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, *hang_up) as signals:
        await anext(signals)
        scope.cancel()
