"""The tool with which project chat, which has no shell, reads the git history."""

from __future__ import annotations

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from relay.commit_history.query import HistoryAction, HistoryQuery
from router.model.records import Lane, Task
from router.runtime import env_secrets
from router.runtime.context import AppContext
from router.runtime.feature import AgentTool, ToolError


class GitHistory(BaseModel, extra="forbid"):
    action: HistoryAction
    revision: str = Field(default="HEAD", max_length=200, description="log and diff take A..B too")
    path: str = Field(default="", max_length=1000)
    since: date | None = Field(default=None, description="log's first day")
    until: date | None = Field(default=None, description="log's last day")
    offset: int = Field(default=0, ge=0, description="Output lines to skip")


async def _read(app: AppContext, lane: Lane, _task: Task, asked: GitHistory) -> str:
    if (asked.since or asked.until) and asked.action != "log":
        raise ToolError("Only log takes `since` and `until`. Find the commits with it first.")
    zone = app.settings.timezone
    since, until = _moment(asked.since, time.min, zone), _moment(asked.until, time.max, zone)
    query = HistoryQuery(asked.action, asked.revision, asked.path, since, until, asked.offset)
    await env_secrets.learn_secrets(app, lane.project, lane.workspace)
    return app.mask(await app.host_of(lane.project).read_history(lane.workspace, query))


def _moment(day: date | None, at: time, zone: str) -> str:
    """That time of the user's day. Given only a date, git would use the present time of day."""
    if day is None:
        return ""
    moment = datetime.combine(day, at, ZoneInfo(zone) if zone else None)
    return (moment if zone else moment.astimezone()).isoformat(timespec="seconds")


GIT_HISTORY = AgentTool(
    "git_history",
    "Read the project's commits. Uncommitted work and private files are not shown.",
    GitHistory,
    _read,
    offered=lambda lane: lane.is_chat,
)
