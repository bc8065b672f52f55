"""Finds out whether this machine can run a sandbox, by starting one."""

from __future__ import annotations

import sys
from pathlib import Path

import anyio

from relay import masking
from relay.host import HostError, SandboxStatus
from relay.processes.spawn import Processes

TRIAL_LIMIT = 30
# The namespaces and mounts that Claude Code asks for. A kernel or a container may refuse any.
LINUX_TRIAL = (
    *("bwrap", "--new-session", "--die-with-parent", "--unshare-user", "--unshare-net"),
    *("--unshare-pid", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("/bin/sh", "-c", ":"),
)
MACOS_TRIAL = ("/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true")
_INSTALLERS = {
    "apt-get": "sudo apt-get install -y bubblewrap socat",
    "dnf": "sudo dnf install -y bubblewrap socat",
    "yum": "sudo yum install -y bubblewrap socat",
    "pacman": "sudo pacman -S --needed bubblewrap socat",
    "zypper": "sudo zypper install -y bubblewrap socat",
    "apk": "sudo apk add bubblewrap socat",
}


class SandboxSupport:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._lock = anyio.Lock()
        self._status: SandboxStatus | None = None

    async def status(self, *, retry: bool = False) -> SandboxStatus:
        """The result of the first trial. With `retry`, a trial that failed is made again.

        Missing programs are looked for each time, so installing them needs no restart.
        """
        async with self._lock:
            if self._status is None or self._status.command or (retry and not self._status.works):
                self._status = await self._try()
            return self._status

    def record_failure(self, reason: str) -> None:
        """Remember that the agent could not start its sandbox, although the trial passed."""
        self._status = SandboxStatus(works=False, reason=reason)

    async def _try(self) -> SandboxStatus:
        is_macos = sys.platform == "darwin"
        needed = () if is_macos else ("bwrap", "socat")
        if missing := [name for name in needed if not self._processes.which(name)]:
            reason = f"{', '.join(missing)}: command not found"
            return SandboxStatus(works=False, reason=reason, command=self._install_command())
        trial = MACOS_TRIAL if is_macos else LINUX_TRIAL
        try:
            done = await self._processes.capture(trial, Path("/"), TRIAL_LIMIT)
        except HostError as error:
            return SandboxStatus(works=False, reason=str(error))
        if done.code == 0:
            return SandboxStatus(works=True)
        reason = masking.head(done.output.strip(), 500) or f"{trial[0]} did not start"
        return SandboxStatus(works=False, reason=reason)

    def _install_command(self) -> str:
        return _INSTALLERS[next(filter(self._processes.which, _INSTALLERS), "apt-get")]
