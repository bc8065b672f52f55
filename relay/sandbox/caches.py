"""Gives each project package caches of its own.

A cache holds code that is run later. A command that could write the user's own caches, or another
project's, could get its code run outside the sandbox.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

# Only caches move. The user's settings, such as a mirror, are still read from where they are.
_FOLDERS = {
    "XDG_CACHE_HOME": "xdg",
    "npm_config_cache": "npm",
    "npm_config_devdir": "node-gyp",
    "npm_config_store_dir": "pnpm",
    "pnpm_config_store_dir": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "POETRY_CACHE_DIR": "poetry",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-mod",
}


def prepare(cache: Path, home: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Create the project's caches in `cache`, and return the variables that point at them."""
    cache.mkdir(parents=True, exist_ok=True, mode=0o700)
    return {name: str(cache / folder) for name, folder in _FOLDERS.items()}
