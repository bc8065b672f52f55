"""Host names and services in the one form in which they are shown, stored and compared."""

from __future__ import annotations

import ipaddress
import re
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

LOCALHOST = "localhost"
LOOPBACK = (LOCALHOST, "127.0.0.1", "[::1]")
MAX_NAME = 253  # characters, as in DNS

# The last label starts with a letter, which rules out other spellings of an address, like 127.1.
_NAME = re.compile(r"([a-z0-9_][a-z0-9_-]*\.)*[a-z][a-z0-9_-]*")
_THIS_MACHINE = re.compile(
    r"(.+\.)?localhost(\.localdomain)?|ip6-(localhost|loopback)|host\.(docker|containers)\.internal"
)


def host(text: str) -> str | None:
    """The one host that `text` names. None for anything else, such as a wildcard or a URL."""
    name = text.lower().removesuffix(".")
    if address := _address(name):
        return f"[{address}]" if address.version == 6 else str(address)
    return name if len(name) <= MAX_NAME and _NAME.fullmatch(name) else None


def is_local(name: str) -> bool:
    """Whether a host is this machine or a private address, and so is allowed only port by port."""
    address = _address(name)
    return not address.is_global if address else bool(_THIS_MACHINE.fullmatch(name))


def is_direct(url: str) -> bool:
    """Whether the URL is on this machine or its network, or NO_PROXY names it."""
    name = urlsplit(url).hostname or ""
    try:
        is_local = not ipaddress.ip_address(name).is_global
    except ValueError:
        is_local = "." not in name or name.endswith((".localhost", ".local", ".lan", ".internal"))
    return is_local or bool(proxy_bypass(name))


def service(text: str, port: object) -> str | None:
    """One port of one host, as `host:port`. None if either is not valid."""
    name = host(text)
    if name is None or type(port) is not int or not 0 < port < 65536:
        return None
    return f"{LOCALHOST if name in LOOPBACK else name}:{port}"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    if not re.fullmatch(r"[0-9a-f:.]+|\[[0-9a-f:.]+\]", name):  # a zone after % may be any text
        return None
    try:
        address = ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
