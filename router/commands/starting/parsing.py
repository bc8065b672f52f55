"""Reads what follows `new project`: a name, a URL to clone, and the word that confirms."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from relay.masking import HIDDEN, Mask
from router.model import grammar

MAX_NAME, MAX_URL = 50, 500  # characters
_CONFIRMING = ("确认", "confirm")
_NAME = re.compile(rf"[^\W_][\w.-]{{0,{MAX_NAME - 1}}}")
_USER, _HOST, _PATH = r"\w[\w.-]*@", r"\w[\w.-]*", r"[\w~/][\w.~%+/@-]*"
_URL = re.compile(rf"(https?://|ssh://({_USER})?){_HOST}(:\d+)?/{_PATH}|{_USER}{_HOST}:{_PATH}")
_CREDENTIAL = re.compile(
    r"https?://[^/\s]*@"  # a token often stands where the user's name would
    r"|://[\w.%+~-]{0,200}:(?!\d+/)\S{1,500}@"
    r"|:[^\s/:@]{1,500}@[\w.-]{1,255}:"  # user:password@host:path
    r"|[?&][\w-]{0,30}(token|key|secret|password|auth)[\w-]{0,30}=",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ProjectRequest:
    name: str
    url: str = ""
    is_confirmed: bool = False


def parse(argument: str) -> ProjectRequest | None:
    """None if the words are not `NAME`, `URL` or `NAME URL`. Neither is checked for safety."""
    words = [word for word in map(grammar.clean_name, argument.split()) if word]
    if is_confirmed := len(words) > 1 and grammar.fold(words[-1]) in _CONFIRMING:
        words.pop()
    match words:
        case [url] if "://" in url or is_safe_url(url):
            name = re.split(r"[/:]", url.rstrip("/"))[-1].removesuffix(".git")
            return ProjectRequest(name, url, is_confirmed)
        case [name]:
            return ProjectRequest(name, "", is_confirmed)
        case [name, url] if re.search(r"[/:]|^-", url):
            return ProjectRequest(name, url, is_confirmed)
    return None


def is_safe_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and ".." not in name


def is_safe_url(url: str) -> bool:
    """Whether it is an HTTP or SSH address, and so no local path, option or remote helper."""
    return len(url) <= MAX_URL and bool(_URL.fullmatch(url))


def holds_secret(argument: str, mask: Mask) -> bool:
    """Whether it has a credential, or had one before it was stored."""
    text = unicodedata.normalize("NFKC", argument)
    return HIDDEN in mask(text) or bool(_CREDENTIAL.search(text))
