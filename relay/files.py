"""Saves chat attachments, and checks the files that the agent wants to send to the chat."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from relay.git import local_files
from relay.git.cli import Git
from relay.host import HostError, TooLargeError
from relay.secrets.env_files import is_env_file
from relay.workspace import Workspace

_CREDENTIALS = re.compile(
    r"""(.*/)?(
        \.(ssh|aws|gnupg|kube|secrets)/.* | \.docker/config\.json | \.claude/settings\.local\.json
        | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials|my\.cnf|s3cfg|vault-token)
        | id_(rsa|dsa|ecdsa|ed25519)(_\w+)? | kubeconfig | (auth|token)\.json | key\.properties
        | ([^/]*[._-])?(secrets?|credentials?)([._-](local|prod|production|dev))?
          (\.(json|ya?ml|toml|ini|txt|csv|xml|properties))?
        | [^/]*(service[_-]?account|client_secret|adminsdk)[^/]*\.json
        | [^/]*\.(p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)
    )(\.(bak|backup|old|orig)|~)?""",
    re.X | re.I | re.S,
)
PRIVATE_KEY = re.compile(r"-----(BEGIN|END) [A-Z ]*PRIVATE KEY")


def put(workspace: Workspace, name: str, data: bytes) -> Path:
    """Save an attachment and return its path, which depends on its name and its content."""
    safe = Path(re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", name)))
    stem, suffix = safe.stem.strip("._-")[:50] or "file", safe.suffix[:10]
    path = Path(workspace.files, hashlib.sha256(data).hexdigest()[:8], stem + suffix)
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.write_bytes(data)
    return path


async def read_to_send(
    git: Git, workspace: Workspace, path: str, limit: int, private: Sequence[Path]
) -> bytes:
    """Read a file that the agent wants to send. Raise if it may hold secrets, or is too large."""
    file = _resolve_inside(workspace, path, private)
    in_tree = file.is_relative_to(Path(workspace.workdir).resolve())
    if in_tree and await local_files.is_listed(git, workspace, file):
        lists = f"{local_files.INCLUDE_LIST} or `env_files`"
        raise HostError(f"{path} is named in {lists}, so it may hold secrets.")
    if _holds_credentials(workspace, path, file):
        raise HostError(f"{path} is private: such a file holds keys or passwords.")
    if file.stat().st_size > limit:
        raise TooLargeError(str(file))
    return file.read_bytes()


def _resolve_inside(workspace: Workspace, path: str, private: Sequence[Path]) -> Path:
    """Resolve `path` to a regular file. Raise if it is private or outside the workspace."""
    try:
        file = Path(workspace.workdir, path).resolve()
    except (RuntimeError, ValueError) as error:  # a loop of links, or a NUL
        raise HostError(f"{path!r} is not a usable path.") from error
    inside = (Path(workspace.workdir).resolve(), Path(workspace.files).resolve())
    if not any(map(file.is_relative_to, inside)):
        raise HostError(f"{path} is outside this iteration's directories.")
    if ".git" in file.parts or any(file.is_relative_to(p.resolve()) for p in private):
        raise HostError(f"{path} is private.")
    if not file.is_file():
        raise HostError(f"{path} is not a file.")
    return file


def is_named_as_credentials(path: str) -> bool:
    """Whether a relative path names an env file, a key or a usual store of passwords."""
    return is_env_file(Path(path).name) or bool(_CREDENTIALS.fullmatch(path))


def is_named_as_key(path: str) -> bool:
    """Whether a file may be a key, for a caller that does not look at its content."""
    return path.lower().endswith((".key", ".pem", ".asc"))


def _holds_credentials(workspace: Workspace, path: str, file: Path) -> bool:
    """Whether a file looks like credentials, by its given name, resolved name or content."""
    root = Path(workspace.workdir).resolve()
    for one in (root / path, file):
        name = one.relative_to(root).as_posix() if one.is_relative_to(root) else one.name
        if is_named_as_credentials(name):
            return True
    with file.open("rb") as opened:
        start = opened.read(64 * 1024)
    match file.suffix.lower():
        case ".key":
            return not start.startswith(b"PK")  # a Keynote presentation
        case ".pem" | ".asc" | "":
            return b"PRIVATE KEY" in start
    return False


def remove(workspace: Workspace, paths: Sequence[str]) -> None:
    """Delete attachments that `put` saved. Any other path is left alone."""
    for path in map(Path, paths):
        if path.parent.resolve().parent == Path(workspace.files).resolve():
            path.unlink(missing_ok=True)


def written(workspace: Workspace, folder: str, since: float) -> dict[str, str]:
    """The SHA-256 of each file under `folder` that was modified at or after `since`, by path."""
    found = {}
    for file in sorted(Path(workspace.workdir, folder).rglob("[!.]*")):
        if file.is_file() and file.stat().st_mtime >= since:
            with file.open("rb") as data:
                digest = hashlib.file_digest(data, "sha256").hexdigest()
            found[str(file.relative_to(workspace.workdir))] = digest
    return found
