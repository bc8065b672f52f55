"""What a host needs from a coding agent. tests/relay/agents/test_contract.py checks each one."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from typing import Protocol

from relay.host import HostError, Run
from relay.runs import CannotRun, Provider, ProviderDown, RunSpec


class Capability(StrEnum):
    """What an agent may offer beyond answering one prompt without changing anything."""

    EDITING = "editing"  # changes files, unless the run is `read_only`
    SESSIONS = "sessions"  # continues the conversation named by `RunSpec.session`
    TOOLS = "tools"  # calls `RunSpec.tools`
    GUARDS = "guards"  # waits for a `HookDecision` where the run is `guarded`


class Agent(Protocol):
    """One agent program on this machine, such as Claude Code or Codex."""

    capabilities: frozenset[Capability]

    async def check(self, provider: Provider) -> CannotRun | ProviderDown | None:
        """Return why no run could start, or None. It makes no request to the model."""

    async def probe(self, provider: Provider, cwd: str) -> CannotRun | ProviderDown | None:
        """Make one tiny request, and return why it failed, or None."""

    def run(self, spec: RunSpec) -> AbstractAsyncContextManager[Run]:
        """Start one turn, whose last event is `Ended`. Leaving before that kills it."""

    async def start_ahead(self, spec: RunSpec) -> None:
        """Start the process that a run like this would need, if the agent can keep one waiting."""

    async def end_idle_processes(self, cwd: str | None = None) -> None:
        """End the processes that were kept for a follow-up prompt: those in `cwd`, or all."""


def require_capabilities(agent: Agent, spec: RunSpec) -> None:
    """Raise `HostError` if the agent would silently ignore something that `spec` relies on."""
    relied_on = {
        Capability.SESSIONS: spec.session,
        Capability.TOOLS: spec.tools,
        Capability.GUARDS: spec.guarded,
    }
    for capability, is_used in relied_on.items():
        if is_used and capability not in agent.capabilities:
            raise HostError(f"{spec.provider.agent} does not support {capability}.")
