"""Takes a screenshot in a child process, with a browser profile that is deleted afterwards."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from relay.host import HostError
from relay.job_data import PageView, Screenshot
from relay.jobs import chromium
from relay.processes.spawn import Processes

TIME_LIMIT = 90  # seconds, for the whole child


@dataclass(frozen=True)
class BrowserOrder:
    """What the child reads from its standard input."""

    chromium: str
    url: str
    screen: str
    full_page: bool
    addresses: list[tuple[int, str]]  # all that the page may reach: each port, with its address
    picture: str  # the file to write


def is_available(environ: Mapping[str, str]) -> bool:
    return chromium.has_playwright() and chromium.find(environ) is not None


async def take(processes: Processes, view: PageView, addresses: Mapping[int, str]) -> Screenshot:
    """Open the page, letting it reach `addresses` alone: those of the iteration's jobs."""
    if not (chromium.has_playwright() and (program := chromium.find(processes.env))):
        raise HostError("This machine has no browser. `hermes-router doctor` says how to get one.")
    if view.port not in addresses:
        raise HostError(f"No job of this iteration listens on port {view.port}.")
    url = f"http://localhost:{view.port}/{view.path.removeprefix('/')}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        picture = Path(scratch, "picture")
        allowed = list(addresses.items())
        order = BrowserOrder(program, url, view.screen, view.full_page, allowed, str(picture))
        done = await processes.capture(
            [sys.executable, "-I", "-m", "relay.jobs.browser"],
            scratch,
            TIME_LIMIT,
            {"TMPDIR": scratch, "XDG_CONFIG_HOME": scratch},  # the profile goes with `scratch`
            stdin=json.dumps(asdict(order)).encode(),
        )
        if done.code is None:
            raise HostError(f"The page was not ready after {TIME_LIMIT} seconds.")
        if done.code:
            raise HostError(f"No screenshot of {url}: {done.output.strip()[-2000:]}")
        data = picture.read_bytes()
    seen = json.loads(done.output)
    return Screenshot(
        data, seen["url"], seen["status"], tuple(seen["errors"]), tuple(seen["blocked"])
    )
