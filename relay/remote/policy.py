"""Limits the methods and paths that a router may use on a worker, and hides the worker's keys."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay.host import REMOTE_METHODS, HostError
from relay.remote.wire import RpcCall
from relay.runs import Provider, RunSpec
from relay.workspace import Workspace

SHORTEST_SECRET = 8


@dataclass
class WorkerPolicy:
    roots: tuple[Path, ...]  # the project roots, and the data directory
    environ: Mapping[str, str]
    withhold: Callable[[str], None]  # keeps a key from every program that is started afterwards
    named: dict[str, str] = field(default_factory=dict)  # projects outside the roots
    secrets: set[str] = field(default_factory=set)  # masked in every response
    plugin_dirs: tuple[str, ...] = ()

    def admit(self, rpc: RpcCall) -> RpcCall:
        """Refuse an unknown method or an outside path, and return the call to carry out."""
        if rpc.method not in REMOTE_METHODS:
            raise HostError(f"This worker has no `{rpc.method}`. Upgrade it.")
        self.check(_paths(rpc))
        spec = rpc.arguments.get("spec")
        provider: Provider | None = spec.provider if spec else rpc.arguments.get("provider")
        for variable in (*rpc.key_variables, provider.api_key_env if provider else ""):
            if len(key := self.environ.get(variable, "").strip()) >= SHORTEST_SECRET:
                self.secrets.add(key)
                self.withhold(key)
        if spec and not spec.bare:  # the router's plugin directories are on another disk
            return RpcCall(rpc.method, {"spec": replace(spec, plugin_dirs=self.plugin_dirs)})
        return rpc

    def check(self, paths: Iterable[str]) -> None:
        inside = [root.resolve() for root in (*self.roots, *map(Path, self.named.values()))]
        for path in paths:
            if not any(map(Path(path).resolve().is_relative_to, inside)):
                raise HostError(
                    f"{path} is outside this worker's projects. "
                    "Add its parent to `project_roots` in the worker's config."
                )


def _paths(rpc: RpcCall) -> Iterator[str]:
    """Every path in the arguments that the method has declared as paths."""
    method = REMOTE_METHODS[rpc.method]
    for name in method.relative_paths:
        yield str(Path(rpc.arguments["workspace"].workdir, rpc.arguments[name]))
    for name in method.paths:
        value = rpc.arguments[name]
        if isinstance(value, Workspace):
            yield from _workspace_paths(value)
        elif isinstance(value, RunSpec):
            yield from (value.cwd, *value.extra_dirs, *value.prompt.files)
            if config := value.project_config:
                yield config.root
            if sandbox := value.sandbox:
                yield from _workspace_paths(sandbox.workspace)
        else:
            yield value


def _workspace_paths(workspace: Workspace) -> tuple[str, ...]:
    return workspace.project, workspace.workdir, workspace.files
