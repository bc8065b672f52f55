"""Picks the secrets out of an env file's text, and leaves its ordinary settings alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from relay.secrets.fingerprints import SHORTEST
from relay.secrets.token_shapes import random_runs

LONGEST = 8192  # characters of one secret
LONGEST_WORD = 12  # up to this length, a password like `postgres` is also an ordinary word

# A line that is commented out counts too: it often holds the other environment's key.
_ASSIGNMENT = re.compile(
    r"""^[ \t#]*+(?:export[ \t]+)?([\w.-]++)[ \t]*+(?:=|:[ ])[ \t]*+
    (?: "((?:\\.|[^"\\])*+)" | '([^']*+)' | `([^`]*+)` | (.*?) )
    ;? (?:[ \t]{1,80}\#[^\n]*+|[ \t]{0,80})$""",
    re.M | re.X | re.S,
)
_KEY_LINE = re.compile(r"^[A-Za-z0-9+/]{40,}+={0,2}$", re.M)  # a line of an unquoted key
_SECRET_NAME = re.compile(
    r"(SECRET|TOKEN|PASS(WORD|WD|PHRASE|CODE)|(^|_)(PASS|PWD?|SK|AUTH|SALT|PEPPER)|CREDENTIALS?"
    r"|MNEMONIC|(API|ACCESS|APP|SECRET|PRIVATE|MASTER|SIGNING|ENCRYPTION)_?KEY)"
    r"(_(BASE|PROD|PRODUCTION|DEV|TEST|STAGING|LIVE|OLD|NEW|\d+))?$"
)
_SENSITIVE_NAME = re.compile(r"KEY|SECRET|TOKEN|PASS|AUTH|COOKIE|DSN|HOOK|RPC|(^|_)SIG")
_PUBLIC_NAME = re.compile(
    r"PUBLIC_KEY|PUBLISHABLE|(^|_)(ID|SHA|COMMIT|REV|REVISION|HASH|DIGEST|VERSION|TAG|IMAGE|MODEL"
    r"|NAME|HOST|DOMAIN|BUCKET|ADDRESS|PATH|DIR|FILE)$"
)
_PLACEHOLDER = re.compile(
    r"\$[{(].*|\$[A-Z_]+|<.*>|\{\{.*|(.)\1*|(your|change|replace|insert|example)[a-z_ -]*(here)?",
    re.I,
)
_WORDS = re.compile(r"[A-Z]?[a-z]+([-_.:, ][a-z]+)*|[A-Z]+([-_ ][A-Z]+)*")
_PATH = re.compile(r"(~|\.\.?|/[a-z]+|/Users|[A-Z]:)[/\\][\w./\\ -]*|[\w./-]+\.(pem|key|json|txt)")
_URL = re.compile(r"[a-z][\w+:.-]{0,30}://")
_USER_INFO = re.compile(r"://([^\s/:]*)(?::([^\s/]*))?@")
_PARAMETER = re.compile(r"[?&;] ?([\w-]+)=([^&;\s]+)")
_JSON_MEMBER = re.compile(r'"([\w-]+)": ?"([^"]+)"')
_HASH = re.compile(r"(sha256:)?([0-9a-f]{40}|[0-9a-f]{64})")


def secrets_in(text: str) -> set[str]:
    """Return the secrets in an env file's text, whose lines must end in `\\n`."""
    pairs = [(found[1], found[found.lastindex or 0]) for found in _ASSIGNMENT.finditer(text)]
    secrets = {secret for name, value in pairs for secret in _secrets(name, value.strip())}
    secrets.update(_KEY_LINE.findall(text))
    # A password that is also the name of the user or the database is written all over the project.
    names = {value for name, value in pairs if re.search(r"(USER|NAME|DB|DATABASE)$", name)}
    return {secret for secret in secrets - names if SHORTEST <= len(secret) <= LONGEST}


def _secrets(name: str, value: str) -> Iterator[str]:
    name = re.sub(r"[.-]", "_", name.upper())
    if members := _JSON_MEMBER.findall(value.replace('\\"', '"')):
        for member in members:
            yield from _secrets(*member)
    elif (lines := re.split(r"\n|\\n", value))[1:]:
        if "PRIVATE KEY" in value or _SENSITIVE_NAME.search(name):
            yield from (line.strip() for line in lines if _is_random(line))
        if _SECRET_NAME.search(name):
            yield value
    elif _URL.match(value) or _PARAMETER.search(value):
        yield from _inside_address(name, value)
        if _SECRET_NAME.search(name) and not _URL.match(value):
            yield value
    elif _is_secret(name, value):
        yield from (value, re.sub(r"\\(.)", r"\1", value))


def _inside_address(name: str, address: str) -> Iterator[str]:
    """Yield the secret parts of a URL or connection string. The host is not one."""
    for user, password in _USER_INFO.findall(address):
        if _is_secret("PASSWORD", password) and password != user:
            yield from (password, unquote(password))
        if _is_random(user):
            yield user
    for key, value in _PARAMETER.findall(address):
        if _SENSITIVE_NAME.search(key := key.upper()) or _SECRET_NAME.search(key):
            yield from (form for form in (value, unquote(value)) if _is_secret(key, value))
    if _SENSITIVE_NAME.search(name):
        yield from filter(_is_random, address.partition("?")[0].split("/")[3:])


def _is_secret(name: str, value: str) -> bool:
    if len(value) > LONGEST or _PLACEHOLDER.fullmatch(value) or _PATH.fullmatch(value):
        return False
    if _SECRET_NAME.search(name):
        if _WORDS.fullmatch(value):
            return len(value) > LONGEST_WORD
        return len(value) >= 8 or not value.isdigit()
    if _PUBLIC_NAME.search(name):
        return False
    if _SENSITIVE_NAME.search(name):
        is_mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
        return _is_random(value) or bool(name.endswith("KEY") and is_mixed and len(value) >= 12)
    return _is_random(value) and " " not in value and not _HASH.fullmatch(value)


def _is_random(text: str) -> bool:
    return bool(random_runs(text.encode()))
