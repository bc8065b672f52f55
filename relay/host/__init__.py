"""A machine, local or remote: its interface, its results and its errors."""

from relay.host.errors import HostAwayError, HostError, LostError, TooLargeError
from relay.host.interface import REMOTE_METHODS, Host, Run
from relay.host.link import KeptRun, Link, LinkStatus, Presence
from relay.host.results import (
    BaseChange,
    Completed,
    Leftover,
    ProjectInfo,
    SandboxStatus,
    SubagentWork,
)

__all__ = [
    "REMOTE_METHODS",
    "BaseChange",
    "Completed",
    "Host",
    "HostAwayError",
    "HostError",
    "KeptRun",
    "Leftover",
    "Link",
    "LinkStatus",
    "LostError",
    "Presence",
    "ProjectInfo",
    "Run",
    "SandboxStatus",
    "SubagentWork",
    "TooLargeError",
]
