"""The workbench's sign-in key, and the cookie and the path that are derived from it.

A browser sends a host's cookies to every port, so the cookie is limited to a path that no other
server on the machine can guess. The pages are under that path, and only the key reveals it.
"""

from __future__ import annotations

import hmac
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from relay import atomic

ADDRESS = "127.0.0.1"
SIGN_IN, PROOF = "/sign-in", "/sign-in/proof"
COOKIE = "hermes_router"
COOKIE_SECONDS = 90 * 86400
PREFIX_PATTERN = "[0-9a-f]{32}"
_FILE = "web.key"


@dataclass(frozen=True)
class AccessKey:
    text: str = field(repr=False)

    @classmethod
    def load(cls, state_dir: Path) -> AccessKey | None:
        """None if there is no key yet, or its file is damaged."""
        try:
            stored = (state_dir / _FILE).read_bytes().strip()
        except FileNotFoundError:
            return None
        return cls(stored.decode()) if re.fullmatch(rb"[0-9a-f]{64}", stored) else None

    @classmethod
    def create(cls, state_dir: Path) -> AccessKey:
        """Store a new key, readable by this user alone, in place of any earlier one."""
        key = cls(secrets.token_hex(32))
        state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        atomic.write(state_dir / _FILE, f"{key.text}\n".encode())
        return key

    @property
    def prefix(self) -> str:
        return f"/{self._derive('path')[:32]}"

    @property
    def cookie(self) -> str:
        return self._derive("cookie")

    def proof(self, challenge: str) -> str:
        """An answer to `challenge` that shows that we have this key, without revealing it."""
        return self._derive(f"proof {challenge}")

    def matches(self, given: str) -> bool:
        return _same(given.strip(), self.text)

    def admits(self, path: str, cookie_header: str) -> bool:
        """Whether a request has both this key's path prefix and its cookie."""
        # Other servers on this host add cookies of any name and syntax, so each is tried as it is.
        ours = f"{COOKIE}={self.cookie}"
        has_cookie = any(_same(cookie.strip(), ours) for cookie in cookie_header.split(";"))
        return has_cookie and _same(split(path)[0], self.prefix)

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.text.encode(), purpose.encode(errors="replace"), "sha256").hexdigest()


def split(path: str) -> tuple[str, str]:
    """Split a path into its secret prefix, which may be empty, and the rest."""
    found = re.match(f"/{PREFIX_PATTERN}(?=/)", path)
    return (found[0], path[found.end() :]) if found else ("", path)


def _same(given: str, expected: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, expected)
