"""Gets a run ready: its worktree, its provider and its spec."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from relay import runs
from router.execution import lifetimes, run_spec, sandbox
from router.execution.confinement import project_config
from router.execution.providers import outages, probes
from router.execution.remote.tracker import RemoteRunTracker
from router.execution.running.current import CurrentTask
from router.execution.setup.waiting import SetupWait
from router.execution.turns.recorder import TurnRecorder
from router.model.events import RequestSent
from router.model.records import Origin
from router.runtime.feature import Feature


class RunStart:
    def __init__(
        self,
        current: CurrentTask,
        features: Sequence[Feature],
        setup: SetupWait,
        turn: TurnRecorder,
        remote: RemoteRunTracker,
    ) -> None:
        self._current, self._app, self._lane = current, current.app, current.lane
        self._features, self._setup, self._turn, self._remote = features, setup, turn, remote

    async def prepare(self) -> runs.CannotRun | runs.ProviderDown | None:
        """Open the worktree, start `setup` and probe the provider. Returns what prevents a run."""
        if no_sandbox := await sandbox.check(self._app, self._lane):
            return no_sandbox
        project, workspace = self._lane.project, self._lane.workspace
        host = self._app.host_of(project, wait=False)
        await host.open_workspace(workspace, self._app.settings.project(project).env_files)
        for before_run in filter(None, (feature.before_run for feature in self._features)):
            await before_run(self._app, self._lane)
        if self._lane.merged:
            await host.repo.catch_up(workspace)
        await self._setup.begin()
        route = self._app.settings.every_provider[self._current.provider].route
        # A waiting process reaches the provider sooner than a probe could, and meets any fault too.
        is_waiting = self._app.expected.take_process(self._lane.id, self._app.clock.now())
        return await probes.verify(
            self._app, project, route, workspace.project, wait=False, any_pass_counts=is_waiting
        )

    async def build_spec(self) -> runs.RunSpec:
        app = self._app
        instructions = await run_spec.instructions(app, self._features, self._lane)
        sandboxed = await sandbox.is_sandboxed(app, self._lane)
        await sandbox.announce(app, self._lane, self._current.id)
        config = await project_config.for_run(app, self._lane)
        async with self._current.transaction() as (tx, task):
            lane = await lifetimes.before_run(app.settings, tx, task)
            await self._turn.begin(tx, lane, task)
            await outages.announce(app.settings, tx, lane, task)
            spec = await run_spec.build(
                app, self._features, tx, lane, task, instructions, sandboxed=sandboxed
            )
            spec = replace(spec, project_config=config)
            if not (task.sent or task.reply):
                is_ours = task.origin is Origin.ROUTER
                sent = RequestSent(task.request.text, "router" if is_ours else "user")
                await tx.events.add(sent, task)
            await tx.tasks.update(task, sent=True, parts=())
            await self._remote.register(tx, task, spec)
        return spec
