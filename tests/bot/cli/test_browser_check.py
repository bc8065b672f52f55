"""`doctor` says whether screenshots work, and how to get them."""

import pytest

from bot.cli.doctor.browser_check import browser
from bot.cli.doctor.findings import DoctorContext
from bot.render.catalogue import Catalogue
from relay.jobs import chromium
from router.api import Settings


@pytest.mark.parametrize(
    ("has_extra", "program", "state", "words"),
    [
        (False, "/bin/chromium", "skip", "`browser` extra"),
        (True, None, "skip", "-m playwright install chromium"),
        (True, "/bin/chromium", "ok", "/bin/chromium"),
    ],
)
async def test_doctor_names_what_screenshots_lack(monkeypatch, has_extra, program, state, words):
    monkeypatch.setattr(chromium, "has_playwright", lambda: has_extra)
    monkeypatch.setattr(chromium, "find", lambda environ: program)
    ctx = DoctorContext(None, None, None, None, Catalogue(Settings(language="en")))

    [found] = [finding async for finding in browser(ctx)]

    assert found.state == state and words in found.detail + found.fix
    assert ("playwright" in found.fix) == (state == "skip")
