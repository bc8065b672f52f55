"""Gives each project package caches of its own, and the user's settings without their tokens.

A cache holds code that is run later. A command that could write the user's own caches, or another
project's, could get its code run outside the sandbox.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from relay import atomic

# Settings, such as a mirror, and installed toolchains are still read from where they are.
_FOLDERS = {
    "XDG_CACHE_HOME": "xdg",
    "npm_config_cache": "npm",
    "npm_package_config_node_gyp_devdir": "node-gyp",
    "pnpm_config_store_dir": "pnpm-store",
    "PNPM_HOME": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "PIP_CACHE_DIR": "pip",
    "POETRY_CACHE_DIR": "poetry",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": "go-build",
}
# Moved only if the user has set them: they override a default that is already in a writable place.
_FOLDERS_IF_SET = {
    "NPM_CONFIG_CACHE": "npm",
    "npm_config_devdir": "node-gyp",
    "npm_config_store_dir": "pnpm-store",
    "YARN_CACHE_FOLDER": "yarn-cache",
    "COREPACK_HOME": "corepack",
    "CARGO_TARGET_DIR": "cargo-target",
    "POETRY_VIRTUALENVS_PATH": "poetry/virtualenvs",
}
# A check for a newer release would ask the user about a host, even during `npm test`.
_NO_UPDATE_CHECKS = {"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
_USER_INFO = re.compile(r"(?<=://)[^\s/@]+@")
_TOKEN_LINE = re.compile(
    r"""^(?![ \t]*[#;]).*(_auth|token|password|authident|:key)["']?[ \t]*[=:"].*$""", re.I | re.M
)
_MIRROR_VARIABLE = re.compile(r"INDEX|REGISTRY|MIRROR|GOPROXY", re.I)


@dataclass
class PackageSetup:
    variables: dict[str, str]
    with_tokens: list[Path] = field(default_factory=list)  # the user's files, to be hidden


def prepare(cache: Path, copies: Path, home: Path, environ: Mapping[str, str]) -> PackageSetup:
    """Create the caches in `cache`, and copies of settings in `copies`, which must be read-only."""
    for directory in (cache, copies):
        directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    folders = _FOLDERS | {name: to for name, to in _FOLDERS_IF_SET.items() if name in environ}
    setup = PackageSetup({name: str(cache / folder) for name, folder in folders.items()})
    setup.variables |= _NO_UPDATE_CHECKS | {
        name: _USER_INFO.sub("", value)
        for name, value in environ.items()
        if _MIRROR_VARIABLE.search(name) and name.isidentifier() and _USER_INFO.search(value)
    }

    def place(variable: str, default: str) -> Path:
        return Path(environ.get(variable) or home / default)

    for variable, file in _settings_files(home, place("XDG_CONFIG_HOME", ".config"), environ):
        if (readable := _without_tokens(file, copies, setup)) != file and variable:
            setup.variables[variable] = str(readable)
        if re.search(r"^\s*store-dir\b", _text(file), re.M):  # not always: npm warns about it
            setup.variables["npm_config_store_dir"] = str(cache / "pnpm-store")
    for file in place("CARGO_HOME", ".cargo").glob("config*"):
        _link(cache / "cargo" / file.name, _without_tokens(file, copies, setup))
    data = place("XDG_DATA_HOME", ".local/share")
    for python in Path(environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python").glob("*-*"):
        _link(cache / "uv-python" / python.name, python)
    browsers = place("XDG_CACHE_HOME", ".cache") / "ms-playwright"
    if browsers.is_dir() and "PLAYWRIGHT_BROWSERS_PATH" not in environ:
        setup.variables["PLAYWRIGHT_BROWSERS_PATH"] = str(browsers)
    return setup


def _settings_files(
    home: Path, config: Path, environ: Mapping[str, str]
) -> Iterator[tuple[str, Path]]:
    """The files that may hold both a mirror and its token, with the variable that moves each."""
    npm = "NPM_CONFIG_USERCONFIG" if "NPM_CONFIG_USERCONFIG" in environ else "npm_config_userconfig"
    defaults = (
        (npm, home / ".npmrc"),
        ("PIP_CONFIG_FILE", home / ".pip/pip.conf"),
        ("PIP_CONFIG_FILE", config / "pip/pip.conf"),
        ("UV_CONFIG_FILE", config / "uv/uv.toml"),
        ("GOENV", config / "go/env"),
        *(("", home / name) for name in (".yarnrc", ".yarnrc.yml", ".bunfig.toml")),
        ("", config / "pnpm/rc"),
    )
    for variable, default in defaults:
        if named := environ.get(variable):
            yield from (("", default), (variable, Path(named)))
        else:
            yield variable, default


def _without_tokens(file: Path, copies: Path, setup: PackageSetup) -> Path:
    """`file` if it has no credentials. Otherwise a copy without them, and `file` is hidden."""
    text = _text(file)
    if (cleaned := _TOKEN_LINE.sub("", _USER_INFO.sub("", text))) == text:
        return file
    setup.with_tokens.append(file)
    copy = copies / f"{file.parent.name}-{file.name}".lstrip(".")
    atomic.write_if_changed(copy, cleaned.encode())
    return copy


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""


def _link(link: Path, target: Path) -> None:
    """Point `link` at `target`. A command may have changed the cache, so nothing is followed."""
    with suppress(OSError):
        link.parent.mkdir(exist_ok=True)
        if link.parent.is_symlink() or (link.is_symlink() and link.readlink() == target):
            return
        if link.is_symlink():
            link.unlink()
        link.symlink_to(target)
