"""Wraps a command in a workspace's file limits. It keeps the machine's network.

Every confined hook starts an interpreter that imports this, so it imports little.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

# An "empty" directory is the command's own: it starts empty, and is discarded afterwards.
Access = Literal["write", "read", "hidden", "empty"]
Rules = Mapping[Path, Access]  # the longest path above a file decides

# These hold the sockets of the user's session: D-Bus, systemd, tmux, agents and Docker.
_PRIVATE = ("/tmp", "/var/tmp", "/run")  # noqa: S108
# What programs need from there: name lookup, NixOS's programs, and local databases.
_KEPT = (
    *("/etc/resolv.conf", "/run/nscd", "/run/systemd/resolve", "/run/current-system"),
    *("/run/opengl-driver", "/run/postgresql", "/run/mysqld", "/run/redis"),
)
_MACOS_PROFILE = """\
(version 1)
(allow default)
(deny file-write* appleevent-send lsopen job-creation user-preference-write)
(allow file-write* (subpath "/dev"))
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
(deny mach-lookup (global-name "com.apple.SecurityServer" "com.apple.pasteboard.1"))"""
_MACOS_RULES: dict[Access, str] = {
    "write": "(allow file-read* file-write* {0})(allow network-outbound (remote unix-socket {0}))",
    "empty": "(allow file-read* file-write* {0})",
    "read": "(allow file-read* {0})(deny file-write* {0})",
    "hidden": "(deny file-read* file-write* {0})(allow file-read-metadata {0})",
}
_DENIED = re.compile(
    r"read-only file system|permission denied|not permitted|resource busy|no such file"
    r"|\b(EROFS|EACCES|EPERM|E?40[13])\b|unauthorized|^bwrap: |docker\.sock|只读文件系统|权限不够",
    re.I | re.M,
)
LIMITS_NOTE = (
    "[This ran in the sandbox. It can write only its worktree, /tmp and the project's package "
    "caches, so leave out any step that installs git hooks: a worktree already has yours. "
    "It cannot see credentials, secret variables, other projects or Docker's socket. "
    'If it needs those, set `claude.sandbox = "off"`.]'
)


class Limits(Protocol):
    """A `FileLimits`. That class cannot be imported here: it needs git, which needs this module."""

    @property
    def writable(self) -> Sequence[Path]: ...

    @property
    def read_only(self) -> Sequence[Path]: ...

    @property
    def hidden(self) -> Sequence[Path]: ...

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]: ...


def rules_for(limits: Limits) -> dict[Path, Access]:
    rules: dict[Path, Access] = dict.fromkeys(limits.hidden, "hidden")
    rules |= dict.fromkeys(limits.read_only, "read")
    for path in limits.writable:
        if (path / "HEAD").is_file() and (path / "objects").is_dir():
            # A new file at the top of a git directory, such as `commondir`, can redirect git.
            inside = (entry for entry in path.iterdir() if entry.is_dir() and entry not in rules)
            rules |= {entry: "write" for entry in inside if not entry.is_symlink()}
            rules[path] = "read"
        else:
            rules[path] = "write"
    return rules


def wrap(
    argv: Sequence[str],
    cwd: str | Path,
    rules: Rules,
    env: Mapping[str, str],
    *,
    die_with_parent: bool = False,
) -> list[str]:
    """The arguments that run `argv` under `rules`. `env` is the environment that it will get.

    `die_with_parent` is for a caller that signals only the process that it started. The reaper
    signals them all, and so can give each time to exit.
    """
    if sys.platform == "darwin":
        return ["/usr/bin/sandbox-exec", "-p", macos_profile(rules, env), *argv]
    rules = _with_private_directories(rules, _PRIVATE, env)
    rules |= dict.fromkeys(_reachable_sockets(rules), "hidden")
    return [
        *("bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
        *(["--die-with-parent"] if die_with_parent else []),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *_mounts(rules),
        *("--setenv", "TMPDIR", _PRIVATE[0], "--chdir", str(cwd), "--", *argv),
    ]


def macos_profile(rules: Rules, env: Mapping[str, str]) -> str:
    """A Seatbelt profile, in which the last match decides. Temporary space is shared there."""
    temporary = (_PRIVATE[0], env.get("TMPDIR") or _PRIVATE[0])
    lines = (
        _MACOS_RULES[access].format(f"(subpath {json.dumps(str(path), ensure_ascii=False)})")
        for path, access in sorted(_with_private_directories(rules, temporary, env).items())
    )
    return "\n".join((_MACOS_PROFILE, *lines))


def explained(output: str) -> str:
    """A failed command's output, followed by the limits if they may be why it failed."""
    return f"{output}\n{LIMITS_NOTE}" if _DENIED.search(output) else output


def _with_private_directories(
    rules: Rules, directories: Sequence[str], env: Mapping[str, str]
) -> dict[Path, Access]:
    """Add empty `directories`. What the command needs from them stays readable."""
    private = [_real(name) for name in directories if _exists(name)]
    added: dict[Path, Access] = dict.fromkeys(private, "empty")
    programs = [name for name in env.get("PATH", "").split(":") if name.startswith("/")]
    for path in (*rules, *map(_real, (*_KEPT, env.get("HOME", "/"), *programs))):
        for directory in private:
            if directory in path.parents and rules.get(path) != "hidden" and _exists(path):
                top = directory / path.relative_to(directory).parts[0]
                needed = path if directory.name == "run" else top
                if _access(rules, needed) != "hidden":
                    added[needed] = "read"
    # A rule for a temporary directory itself, as a project root, must not take it away.
    return added | {path: access for path, access in rules.items() if path not in private}


def _reachable_sockets(rules: Rules) -> Iterator[Path]:
    """The Unix sockets in use in read-only places. A read-only mount does not stop a connection."""
    kept = [_real(name) for name in _KEPT]
    with suppress(OSError):
        listing = os.fsdecode(Path("/proc/net/unix").read_bytes())
        for path in map(_real, set(re.findall(r"^(?:\S+ +){7}(/.*)$", listing, re.M))):
            if _access(rules, path) == "read" and not any(map(path.is_relative_to, kept)):
                yield path


def _mounts(rules: Rules) -> Iterator[str]:
    hidden_directories = []
    for path, access in sorted(rules.items()):
        # A link that has appeared since the rules were made would carry its rule elsewhere.
        if not _exists(path) or _real(path) != path:
            continue
        if access in ("write", "read"):
            yield from (
                "--bind-try" if access == "write" else "--ro-bind-try",
                str(path),
                str(path),
            )
        elif access == "empty":
            yield from ("--tmpfs", str(path))
        elif _access(rules, path.parent) in ("hidden", "empty"):
            continue
        elif path.is_dir():
            hidden_directories.append(path)
            yield from ("--tmpfs", str(path))
        else:
            yield from ("--ro-bind", os.devnull, str(path))
    for path in hidden_directories:  # last, since the mounts inside them need mount points
        yield from ("--remount-ro", str(path))


def _access(rules: Rules, path: Path) -> Access:
    return next((rules[above] for above in (path, *path.parents) if above in rules), "read")


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _exists(path: str | Path) -> bool:
    return os.access(path, os.F_OK)  # `Path.exists` raises in a directory that we may not enter
