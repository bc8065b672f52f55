"""`hermes-router worker`: lets a router on another machine use this one's projects."""

from __future__ import annotations

import logging
import os
from argparse import Namespace

import anyio

from bot import app, config, hosts, logs
from bot.errors import UserError
from bot.reloading.watcher import ConfigWatcher
from relay.masking import LearningMask
from relay.remote.policy import WorkerPolicy
from relay.remote.worker import Jobs
from router.api import host_name

log = logging.getLogger(__name__)


async def main(arguments: Namespace) -> int:
    file = config.locate(arguments.config)
    settings = config.load(file)
    try:
        name = host_name(arguments.name or " ")
    except ValueError as error:
        raise UserError(f"--name: {error}") from None
    if not settings.temporal.address:
        raise UserError(f"{file or 'config'}: temporal.address: name the Temporal server")
    if not settings.temporal.secret:
        raise UserError(f"{file or 'config'}: {config.MISSING_SECRET}")
    server = hosts.server(settings)
    from relay.remote.transport import serve

    # A folder of its own, so that a router on this machine can share the config.
    worker_dir = settings.state_dir / "worker"
    with app.claim(worker_dir):
        watcher = ConfigWatcher(file, settings, LearningMask(settings.secrets, settings.state_dir))
        logs.start(worker_dir, watcher.mask, echo=True)
        async with (
            app.open_host(watcher, worker_dir / "ledgers") as host,
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(app.stop_on_signal, tasks.cancel_scope)
            policy = WorkerPolicy((), os.environ, host.withhold)
            await _configure(policy, settings)
            watcher.listeners.append(lambda edited, _notice: _configure(policy, edited))
            tasks.start_soon(watcher.serve)
            log.info("serving as %s through %s", name, server.address)
            await serve(server, name, Jobs(host, policy, worker_dir / "begun", tasks).exchange)
    return 0


async def _configure(policy: WorkerPolicy, settings: config.Config) -> None:
    policy.roots = (*settings.project_roots, settings.data_dir)
    policy.named = {name: str(p.path) for name, p in settings.projects.items() if p.path}
    policy.secrets.update(settings.secrets)
    policy.plugin_dirs = tuple(map(str, settings.claude.plugin_dirs))
