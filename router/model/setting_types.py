"""The kinds of value that a setting can have, each with its check and its advice."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import EnumType
from pathlib import Path
from typing import Annotated, Any, get_args
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from relay.secrets.env_files import is_env_file

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_ORIGIN = r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?"  # with no user or password


def _folded(text: object) -> str:
    return unicodedata.normalize("NFKC", str(text)).lower().replace(" ", "")


def seconds(text: object) -> float:
    """Parse a duration such as "90m"."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)(ms|[smhd])", _folded(text))
    if not match or not float(match[1]):
        raise ValueError('write a duration above zero with its unit, such as "30s", "90m" or "3d"')
    return float(match[1]) * _UNITS[match[2]]


def _seconds_or_zero(text: object) -> float:
    return 0 if re.fullmatch(r"0+(\.0+)?(ms|[smhd])?", _folded(text)) else seconds(text)


def format_duration(duration: float) -> str:
    """Write a duration as the config does, such as "90m". `seconds` reads it back."""
    whole = (
        unit for unit in "dhms" if duration % _UNITS[unit] == 0 and duration < 1e6 * _UNITS[unit]
    )
    unit = next(whole, "s" if duration < 1e6 else "d")
    return f"{duration / _UNITS[unit]:f}".rstrip("0").rstrip(".") + unit


def one_of(choices: object) -> BeforeValidator:
    """Accept the values of a `Literal` or an enum in any letter case or width."""
    values: Iterable[str] = choices if isinstance(choices, EnumType) else get_args(choices)
    known = {choice.lower(): choice for choice in values}
    return BeforeValidator(
        lambda text: known.get(unicodedata.normalize("NFKC", str(text)).strip().lower(), text)
    )


def _absolute(path: Path) -> Path:
    if not (path := Path(path).expanduser()).is_absolute():
        raise ValueError('write a full path, starting with "/" or "~/"')
    return path


def _file(path: Path) -> Path:
    if not path.is_file():
        raise ValueError("write the path of a file that exists")
    return path


def _zone(name: str) -> str:
    try:
        return name and ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError('write a time zone such as "Asia/Shanghai"') from None


def _url(url: str) -> str:
    if url and not re.fullmatch(r"https?://[!-~]+", url):
        raise ValueError('write a URL that starts with "http://" or "https://"')
    return url


def _forge_url(url: str) -> str:
    if not re.fullmatch(rf"{_ORIGIN}(/[\w.~/-]*)?", url):
        raise ValueError('write an address such as "https://git.example.com", with no password')
    return url.rstrip("/")


def _endpoint(url: str) -> str:
    if url and not re.fullmatch(rf"{_ORIGIN}([/?].*)?", url):
        raise ValueError('write a URL such as "https://api.openai.com/v1", with no password in it')
    return url


def _variable(name: str) -> str:
    if name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("write the name of an environment variable, not the key itself")
    return name


def host_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{0,40}", name):
        raise ValueError("write a name of letters, digits, `.`, `_` and `-`, 40 at most")
    return name


def _branch(name: str) -> str:
    if re.search(r"^[-/]|[\s~^:?*\[\\]|\.\.|@\{", name):
        raise ValueError('write the name of a local branch, such as "main"')
    return name


def _env_file(path: str) -> str:
    if path.startswith(("/", "~")) or not (path.isprintable() and is_env_file(Path(path).name)):
        raise ValueError(
            'write the path of an env file from the project, such as ".env" or "api/.env.local". '
            "Other files go in .worktreeinclude"
        )
    return path


def _crontab(line: str) -> str:
    try:
        if line and len(line.split()) == 5:
            next(CronSim(line, datetime.now(UTC)))
        elif line:
            raise CronSimError
    except (CronSimError, StopIteration):
        raise ValueError(
            'write five crontab fields, such as "0 9 * * 1", or "" for never'
        ) from None
    return line


def _two_days(duration: float) -> float:
    if duration < 2 * _UNITS["d"]:
        raise ValueError('write "2d" or more')
    return duration


def default(value: str) -> Any:  # noqa: ANN401
    """A default written as it would be in the file."""
    return Field(default=value, validate_default=True)


Duration = Annotated[float, BeforeValidator(seconds), PlainSerializer(format_duration)]
Pause = Annotated[float, BeforeValidator(_seconds_or_zero), PlainSerializer(format_duration)]
FullPath = Annotated[Path, AfterValidator(_absolute)]
Url = Annotated[str, AfterValidator(_url)]
Parallel = Annotated[int, Field(ge=1, le=64)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Percent = Annotated[float, Field(ge=0, le=100)]
Days = Annotated[int, Field(ge=1, le=7)]
Crontab = Annotated[str, AfterValidator(_crontab)]
ForgeUrl = Annotated[str, AfterValidator(_forge_url)]
Endpoint = Annotated[Url, AfterValidator(_endpoint)]
VariableName = Annotated[str, AfterValidator(_variable)]
HostName = Annotated[str, AfterValidator(host_name)]
BranchName = Annotated[str, AfterValidator(_branch)]
EnvFile = Annotated[str, AfterValidator(_env_file)]
ExistingFile = Annotated[FullPath, AfterValidator(_file)]
TwoDaysOrMore = Annotated[Duration, AfterValidator(_two_days)]
TimeZone = Annotated[str, AfterValidator(_zone)]
