"""Finds what a screenshot needs on this machine: Playwright, and a Chromium for it to drive."""

from __future__ import annotations

import importlib.util
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
)
_MAC_APPS = ("Chromium", "Google Chrome", "Microsoft Edge")
_PLAYWRIGHT_CACHES = (".cache/ms-playwright", "Library/Caches/ms-playwright")
_PLAYWRIGHT_PROGRAMS = (
    "chromium_headless_shell-*/*/*headless?shell",
    "chromium-*/*/chrome",
    "chromium-*/*/*.app/Contents/MacOS/*",
)


def has_playwright() -> bool:
    """Whether the `browser` extra is installed. This does not import it."""
    return importlib.util.find_spec("playwright") is not None


def find(environ: Mapping[str, str]) -> str | None:
    """A Chromium on PATH, among the applications of a Mac, or installed by Playwright."""
    home = Path(environ.get("HOME") or Path.home())
    on_path = (shutil.which(name, path=environ.get("PATH", "")) for name in _PROGRAMS)
    applications = (
        folder / f"{name}.app/Contents/MacOS/{name}"
        for name in _MAC_APPS
        for folder in (Path("/Applications"), home / "Applications")
    )
    caches = [home / cache for cache in _PLAYWRIGHT_CACHES]
    if chosen := environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        caches.insert(0, Path(chosen))
    installed = (
        program
        for cache in caches
        for pattern in _PLAYWRIGHT_PROGRAMS
        for program in sorted(cache.glob(pattern), reverse=True)
    )
    candidates: tuple[str | Path, ...] = (*filter(None, on_path), *applications, *installed)
    return next((str(program) for program in candidates if os.access(program, os.X_OK)), None)
