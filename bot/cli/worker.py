"""`hermes-router worker`: lets a router on another machine use this one's projects."""

from __future__ import annotations

import logging
import os
from argparse import Namespace

import anyio

from bot import app, config, hosts, logs
from bot.errors import UserError
from relay.local import LocalHost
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

    worker_dir = (
        settings.state_dir / "worker"
    )  # so that a router on this machine can share the config
    with app.claim(worker_dir):
        logs.start(worker_dir, LearningMask(settings.secrets, settings.state_dir), echo=True)
        machine = app.machine(settings, file, worker_dir / "ledgers")
        async with LocalHost.open(machine) as host, anyio.create_task_group() as tasks:
            tasks.start_soon(app.stop_on_signal, tasks.cancel_scope)
            policy = WorkerPolicy(
                (*settings.project_roots, settings.data_dir),
                os.environ,
                host.withhold,
                {
                    key: str(project.path)
                    for key, project in settings.projects.items()
                    if project.path
                },
                set(settings.secrets),
                tuple(map(str, settings.claude.plugin_dirs)),
            )
            log.info("serving as %s through %s", name, server.address)
            await serve(server, name, Jobs(host, policy, worker_dir / "begun", tasks).exchange)
    return 0
