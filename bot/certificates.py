"""Falls back on certifi's certificates where Python has none, as with python.org's on macOS."""

from __future__ import annotations

import os
import ssl
from pathlib import Path

import certifi


def ensure() -> None:
    """Call this before aiohttp is imported, which is when it loads the certificates.

    OpenSSL reads the variable, so it serves every HTTPS client in the process.
    """
    paths = ssl.get_default_verify_paths()
    has_file = paths.cafile and Path(paths.cafile).stat().st_size
    folders = os.environ.get(paths.openssl_capath_env, paths.openssl_capath).split(os.pathsep)
    if not (has_file or any(any(Path(folder).glob("*.0")) for folder in folders if folder)):
        os.environ[paths.openssl_cafile_env] = certifi.where()


def drop_second_copy() -> None:
    """Free the 1 MiB of certificates that aiohttp loads again for unverified connections.

    We make none. Its context for them is replaced by one that trusts nobody.
    """
    from aiohttp import connector

    connector._SSL_CONTEXT_UNVERIFIED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def is_fallback(value: str) -> bool:
    """Whether `ensure`, not the user, has set a variable to this value."""
    return value == certifi.where()
