"""What the user is told about jobs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Action, Notice
from router.features.jobs.store import Ending

LOG, STOP, START = "job_log", "job_stop", "job_start"  # the buttons' verbs


class JobStarted(Notice, tag="JobStarted"):
    number: int
    line: str
    port: int  # 0 unless it is a server
    is_live: bool = True  # its Stop button goes when it ends

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action(verb, self.number) for verb in (LOG, STOP)) if self.is_live else ()


class JobStopped(Notice, tag="JobStopped"):
    """A job was ended by someone or something else."""

    why: Literal["refused", "by_user", "by_agent", "finished", "closed", "shutdown"]
    number: int
    line: str

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action(LOG, self.number), Action(START, self.number))


class JobEnded(Notice, tag="JobEnded"):
    why: Literal["succeeded", "failed", "not_started", "lost"]
    number: int
    line: str
    code: int
    seconds: float
    output: str
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action(LOG, self.number), Action(START, self.number))


@dataclass(frozen=True)
class JobRow:
    number: int
    line: str
    began: float
    port: int  # 0 unless it is a server
    ending: Ending | None  # None while it runs
    code: int
    iteration: str = ""  # only in a channel's list


class JobList(Notice, tag="JobList"):
    rows: tuple[JobRow, ...]

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(
            Action(verb, row.number)
            for row in self.rows
            for verb in (LOG, START if row.ending else STOP)
        )


class JobLog(Notice, tag="JobLog"):
    number: int
    line: str
    text: str


class JobNote(Notice, tag="JobNote"):
    why: Literal[
        "none",
        "unknown",
        "not_running",
        "running",
        "stopping",
        "restarting",
        "full_here",
        "full_everywhere",
        "no_dev",
        "not_reported",
    ]
    number: int = 0  # a job's, or the limit
