"""Finds and reads the config file. Its error messages never repeat a value from the file."""

from __future__ import annotations

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, get_args
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from bot import key_file
from bot.errors import UserError
from bot.toml_lines import line_of
from relay.addresses import is_direct
from router.api import Duration, Section, Settings, default

PREFIX = "HERMES_ROUTER_"
GITHUB_TOKEN_ENV = "GH_TOKEN"  # noqa: S105
MAX_FILE = 1024 * 1024
MOST_ERRORS = 20
SHORTEST_SECRET = 8  # a shorter value would be found in ordinary words
SHORTEST_PASSPHRASE = 16
MISSING_SECRET = (
    f"temporal.secret: add a passphrase of {SHORTEST_PASSPHRASE} characters or more, the same on "
    "the bot and on each worker. `openssl rand -base64 24` makes one"
)
_CLAUDE_LOGINS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


def _token(token: str) -> str:
    token = token.removeprefix("Bot ")
    if not re.fullmatch(r"[\w.-]*", token, re.ASCII):
        raise ValueError("copy the token again: it has only ASCII letters, digits, `.`, `_`, `-`")
    return token


def _proxy(url: str) -> str:
    # discord.py would speak HTTP to a SOCKS port without complaint.
    if url and not re.fullmatch(r"http://([!-~]*@)?[\w.:\[\]-]+/?", url, re.ASCII):
        raise ValueError('write an HTTP proxy, such as "http://127.0.0.1:7890"; SOCKS is not one')
    return url


def _reject_float(number: object) -> object:
    if isinstance(number, float):  # it has lost digits, and would be somebody else's id
        raise ValueError("not an id")
    return number


UserId = Annotated[int, Field(gt=2**32, lt=2**63), BeforeValidator(_reject_float)]


class DiscordSettings(Section):
    token: Annotated[str, AfterValidator(_token)] = Field(default="", repr=False)
    allowed_users: tuple[UserId, ...] = ()
    proxy: Annotated[str, AfterValidator(_proxy)] = Field(default="", repr=False)
    timeout: Duration = default("30s")
    silence: Duration = default("60s")

    @property
    def route(self) -> str | None:
        """The proxy to use: the configured one, or else HTTPS_PROXY, which discord.py ignores."""
        inherited = getproxies_environment().get("https")
        if self.proxy or not inherited or proxy_bypass("discord.com"):
            return self.proxy or None
        try:
            return _proxy(inherited if "://" in inherited else f"http://{inherited}")
        except ValueError as error:
            raise UserError(f"HTTPS_PROXY: {error}. Or set `proxy` under [discord].") from None

    def proxy_for(self, url: str) -> str | None:
        """Other services on the internet are reached through the same proxy as Discord."""
        return None if is_direct(url) else self.route


def _address(address: str) -> str:
    if address and not re.fullmatch(r"([\w.-]+|\[[\w:]+\]):\d{1,5}", address, re.ASCII):
        raise ValueError('write a host and a port, such as "127.0.0.1:7233"')
    return address


def _passphrase(secret: str) -> str:
    secret = secret.strip()
    if 0 < len(secret) < SHORTEST_PASSPHRASE:
        raise ValueError(
            f"write {SHORTEST_PASSPHRASE} characters or more. `openssl rand -base64 24` makes one"
        )
    return secret


class TemporalSettings(Section):
    address: Annotated[str, AfterValidator(_address)] = ""
    namespace: str = Field(default="default", min_length=1)
    secret: Annotated[str, AfterValidator(_passphrase)] = Field(default="", repr=False)
    tls: bool = False
    api_key: str = Field(default="", repr=False, pattern=r"^[!-~]*$")
    timeout: Duration = default("15s")


class Config(Settings):
    """The router's settings plus Discord's and Temporal's."""

    model_config = ConfigDict(validate_default=True)

    discord: DiscordSettings = DiscordSettings()
    temporal: TemporalSettings = TemporalSettings()

    @model_validator(mode="after")
    def _require_temporal_for_hosts(self) -> Self:
        if self.hosts and not self.temporal.address:
            raise ValueError(
                f"temporal.address: add it, or the host {self.hosts[0]} is out of reach"
            )
        if self.hosts and not self.temporal.secret:
            raise ValueError(MISSING_SECRET)
        return self

    @property
    def database(self) -> Path:
        return self.state_dir / "router.db"

    @property
    def key_variables(self) -> set[str]:
        """The names of the environment variables that hold API keys."""
        services = (self.memory.hindsight_key_env, self.voice.api_key_env)
        tokens = (forge.token_env or GITHUB_TOKEN_ENV for forge in self.every_forge)
        return {*services, *tokens, *(p.api_key_env for p in self.providers)} - {""}

    @property
    def withheld(self) -> tuple[str, ...]:
        """Secrets that no child process inherits. A run is given only its own provider's key."""
        stored = (name for name in os.environ if name.startswith(key_file.PREFIX))
        keys = (os.environ.get(name, "") for name in sorted({*self.key_variables, *stored}))
        return _long_enough(
            [self.discord.token, self.temporal.api_key, self.temporal.secret, *keys]
        )

    @property
    def secrets(self) -> tuple[str, ...]:
        """Every value that is masked in the chat and the log."""
        proxies = (self.discord.proxy, *getproxies_environment().values())
        passwords = [found[1] for url in proxies if (found := re.search(r":(?!//)(.*)@", url))]
        passwords += [urlsplit(p.base_url).password or "" for p in self.providers]
        logins = (os.environ.get(name, "") for name in _CLAUDE_LOGINS)
        return _long_enough([*self.withheld, *passwords, *map(unquote, passwords), *logins])


def _long_enough(secrets: Sequence[str]) -> tuple[str, ...]:
    return tuple(secret.strip() for secret in secrets if len(secret.strip()) >= SHORTEST_SECRET)


def example_path() -> Path:
    """The example config, which a wheel has inside this package and a clone beside it."""
    packaged = Path(__file__).with_name("config.example.toml")
    return packaged if packaged.exists() else packaged.parents[1] / packaged.name


def default_path() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(home, "hermes-router", "config.toml")


def locate(given: str | None, *, project: Path | None = None) -> Path | None:
    """The file that the user named, even if missing, or else the first default that exists.

    Inside `project`, `./config.toml` is skipped: it is the project's, and could name any program
    as `claude.command`.
    """
    if named := given or os.environ.get(f"{PREFIX}CONFIG"):
        return Path(os.path.expanduser(named)).absolute()  # noqa: PTH111  (it never raises)
    in_project = project is not None and Path.cwd().is_relative_to(project)
    usual = [default_path()] if in_project else [Path("config.toml").absolute(), default_path()]
    return next((path for path in usual if path.is_file()), None)


def load(path: Path | None) -> Config:
    """Read the config, or the defaults if there is no file. Adds stored keys to `os.environ`."""
    config = validated(path)
    key_file.load(config.state_dir, config.key_variables)
    return config


def validated(path: Path | None) -> Config:
    """Read the config, and change nothing. Variables override the file. Raises `UserError`."""
    variables = _read_variables()
    text, written = _read(path) if path else ("", {})
    written = {k.lower() if k.lower() in Config.model_fields else k: v for k, v in written.items()}
    try:
        return Config.model_validate(_overridden(written, variables))
    except RuntimeError:  # pathlib's, on `~projects`
        raise UserError(f'{path or "config"}: start a path in your home with "~/".') from None
    except ValidationError as error:
        problems = (_explain(path, text, detail) for detail in error.errors()[:MOST_ERRORS])
        raise UserError("\n".join(problems)) from None


def _read_variables() -> dict[str, Any]:
    """The settings that are given as environment variables, nested as in the file."""
    names = [
        name
        for name in os.environ
        if name.upper().startswith(PREFIX)
        and name.upper() != f"{PREFIX}CONFIG"
        and not name.startswith(key_file.PREFIX)
    ]
    for name in names:
        if name[len(PREFIX) :].lower().partition("__")[0] not in Config.model_fields:
            raise UserError(
                f"{name} is not a setting. Two underscores follow a section's name, "
                f"as in {PREFIX}DISCORD__TOKEN."
            )
    if not names:
        return {}
    from pydantic_settings import EnvSettingsSource, SettingsError  # late, since it takes 1 MiB

    try:
        return EnvSettingsSource(
            Config,  # type: ignore[arg-type]  # it reads only the fields
            case_sensitive=False,
            env_prefix=PREFIX,
            env_nested_delimiter="__",
            env_ignore_empty=True,
        )()
    except SettingsError as error:
        raise UserError(f"{PREFIX}…: {error}. Write a list or a table there as JSON.") from None


def _overridden(table: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = table | overrides
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            merged[key] = _overridden(table[key], value)
    return merged


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        if path.stat().st_size > MAX_FILE:
            raise UserError(f"{path} is over {MAX_FILE // 1024} KB. Is it the right file?")
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except OSError as error:
        fix = "Check the path, or write a config with `hermes-router init`."
        raise UserError(f"{path}: {error.strerror}. {fix}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}, the last")
        raise UserError(
            f"{path}: {cause}. Write TOML with plain ASCII quotes, brackets and spaces. "
            'Put text in quotes, and Chinese names too, as in [projects."商店"].'
        ) from None


def _explain(path: Path | None, text: str, error: ErrorDetails) -> str:
    """One line for a validation error: its source, its key, the fix and the line."""
    where = error["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in where)[1:]
    fix = error["msg"].removeprefix("Value error, ").replace("Input should be", "write")
    if error["type"] == "extra_forbidden":
        fix = f"unknown key. {_suggest_key(where)}"
    elif error["type"] == "missing":
        fix = "add this key"
    elif error["type"] == "tuple_type":
        is_tables = key in ("providers", "forges")
        fix = f"start each with [[{key}]]" if is_tables else "write a list in square brackets"
    elif error["type"] in ("model_type", "dict_type"):
        fix = f"write this as a section, under [{key}]"
    elif "allowed_users" in where:
        fix = "write a user's numeric id (Discord: Developer Mode, then Copy User ID)"
    variable = PREFIX + "__".join(part.upper() for part in where if isinstance(part, str))
    source = variable if os.environ.get(variable) else path or "config"
    # An error between sections has no location, but begins with its key.
    line = source == path and line_of(text, where or fix.partition(":")[0].split("."))
    return ": ".join(filter(None, (str(source), key, fix))) + (f" (line {line})" if line else "")


def _suggest_key(where: Sequence[int | str]) -> str:
    """Advice for an unknown key, which may be misspelt or under the wrong section."""
    known = dict(keys())
    typed = ".".join(str(part).lower() for part in where if isinstance(part, str))
    typed = re.sub(r"^projects\..*\.", "projects.NAME.", typed)
    misplaced = [key for key in known if key.rpartition(".")[2] == typed.rpartition(".")[2]]
    if not (close := misplaced or difflib.get_close_matches(typed, known, 1)):
        return f"Remove it, or compare with {example_path()}."
    section, _, name = close[0].rpartition(".")
    if known[close[0]]:
        return f"Did you mean [{close[0]}]?"
    position = f"under [{section}]" if section else "above the first section"
    return f"Did you mean `{name}`, {position}?"


def keys(model: type[BaseModel] = Config, prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Every key's dotted name, and whether it is a section."""
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((k for k in kinds if isinstance(k, type) and issubclass(k, Section)), None)
        yield prefix + name, inner is not None
        if inner:
            yield from keys(inner, f"{prefix}{name}.{'NAME.' if str in kinds else ''}")
