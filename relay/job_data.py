"""The data types of jobs and screenshots, as they pass between the router and a host."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

Screen = Literal["phone", "desktop"]


@dataclass(frozen=True)
class JobStatus:
    is_running: bool
    code: int | None = None  # its exit status; None while it runs, or if the host ended it
    ports: tuple[int, ...] = ()  # that its own processes listen on now; `$PORT` first


@dataclass(frozen=True)
class PageView:
    """The page of a job to take a screenshot of."""

    path: str = "/"
    screen: Screen = "phone"
    full_page: bool = False
    port: int = 0  # 0 for the job's first


@dataclass(frozen=True)
class Screenshot:
    data: bytes  # a PNG, or a JPEG if that would be too large
    url: str  # after any redirects
    status: int
    errors: tuple[str, ...] = ()  # from the console, and uncaught exceptions
    blocked: tuple[str, ...] = ()  # each HOST:PORT that the page was not allowed to reach

    def file_name(self, view: PageView) -> str:
        suffix = "png" if self.data.startswith(b"\x89PNG") else "jpg"
        return "-".join([*re.findall(r"\w+", view.path[:60]), f"{view.screen}.{suffix}"])
