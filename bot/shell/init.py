"""`hermes-router init`: asks what a first config needs, checks it with Discord, and writes it."""

from __future__ import annotations

import getpass
import json
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
import unicodedata
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import discord
from pydantic import ValidationError

from bot import config
from bot.config import DiscordSettings
from bot.errors import UserError
from bot.shell import portal
from bot.wording.catalogue import Catalogue
from relay.runs import Mode
from router.settings import Language, Settings
from router.surface import SurfaceError

T = TypeVar("T", bound=str)

LANGUAGES: tuple[Language, ...] = ("zh", "en")
MODES: tuple[Mode, ...] = ("acceptEdits", "manual", "plan", "auto", "bypassPermissions")
_USUAL_ROOTS = r"(projects?|work(space)?s?|code|src|dev(eloper)?|repos|git(hub)?|项目|代码)"
_CONFIG = """\
# Keep this file private: it holds the bot's token. docs/configuration.md lists the other keys.
language = {language}
project_roots = {roots}

[discord]
token = {token}
allowed_users = {users}
proxy = {proxy}

[claude]
permission_mode = {mode}
"""


async def main(arguments: Namespace) -> int:
    file = config.locate(arguments.config) or config.default_path()
    return 0 if await guide(file, "init.next") else 1


async def guide(file: Path, farewell: str) -> bool:
    """Whether `file` was written. Nothing is until the last answer."""
    language = _choose(Catalogue(Settings()), "init.language", LANGUAGES)
    say = Catalogue(Settings(language=language))
    if file.exists() and not _is_yes(_ask(say("init.overwrite", file=file))):
        print(say("init.kept"))
        return False
    _write(file, None)
    print(f"\n{say('init.portal')}")
    settings, application = await _reach(say)
    print(f"\n{say('init.invite', **vars(application))}")
    values = {
        "language": language,
        "token": settings.token,
        "users": [application.owner],
        "proxy": settings.proxy,
        "roots": _roots(say),
        "mode": _choose(say, "init.mode", MODES),
    }
    _write(file, _CONFIG.format_map({key: _toml(value) for key, value in values.items()}))
    flag = "" if file == config.locate(None) else f" --config {shlex.quote(str(file))}"
    # Under `make`, the program is in a virtual environment that is not on PATH.
    program = "hermes-router" if shutil.which("hermes-router") else shlex.quote(sys.argv[0])
    commands = {name: f"{program} {name}{flag}" for name in ("doctor", "run")}
    print(f"\n{say(farewell, file=file, **commands)}", flush=True)
    return True


async def _reach(say: Catalogue) -> tuple[DiscordSettings, portal.Application]:
    """Go on asking until Discord can be reached, takes the token and shows the intent."""
    token = proxy = ""
    while True:
        token = token or _setting(say, "token", getpass.getpass if sys.stdin.isatty() else input)
        settings = DiscordSettings(token=token, proxy=proxy)
        try:
            application = await portal.application(settings)
        except discord.LoginFailure:
            print(say("init.refused"))
            token = ""
        except (SurfaceError, UserError) as error:
            print(say("init.unreachable", why=error))
            proxy = _setting(say, "proxy", input)
        else:
            if application.reads_messages or _is_yes(_ask(say("init.no_intent"))):
                return settings, application


def _setting(say: Catalogue, key: str, read: Callable[[str], str]) -> str:
    """A value that the config would accept under [discord]. Only the proxy may be empty."""
    while True:
        text = _ask(say(f"init.{key}"), read).strip("\"'“”")
        if key == "proxy" and text and "://" not in text:
            text = f"http://{text}"
        try:
            value: str = getattr(DiscordSettings.model_validate({key: text}), key)
            if value or key == "proxy":
                return value
        except ValidationError:
            pass
        print(say(f"init.bad_{key}"))


def _roots(say: Catalogue) -> list[str]:
    likely = [str(path) for path in likely_roots(Path.home(), Path.cwd())]
    while True:
        typed = _ask("\n" + say("init.roots", likely=", ".join(likely)))
        names = [name.strip(" \"'") for name in re.split("[,，]", typed) if name.strip()] or likely
        roots = [os.path.abspath(os.path.expanduser(name)) for name in names]  # noqa: PTH100, PTH111
        missing = [root for root in roots if not os.path.isdir(root)]  # noqa: PTH112
        if not (typed and missing):
            return roots
        print(say("init.no_directory", path=missing[0]))


def likely_roots(home: Path, here: Path) -> list[Path]:
    """The usual places that hold a repository. Home itself would make a project of everything."""
    usual = [path for path in sorted(home.glob("*")) if re.fullmatch(_USUAL_ROOTS, path.name, re.I)]
    if (here / ".git").exists() and here.parent.is_relative_to(home) and here.parent != home:
        usual.append(here.parent)
    return [path for path in dict.fromkeys(usual) if any(path.glob("*/.git"))] or [
        home / "projects"
    ]


def _choose(say: Catalogue, key: str, choices: Sequence[T]) -> T:
    """By number or by name. The first is the default."""
    known = {k: c for n, c in enumerate(choices, 1) for k in (str(n), c.lower())} | {"": choices[0]}
    while (answer := _folded(_ask(f"\n{say(key)}"))) not in known:
        print(say("init.no_choice", last=len(choices)))
    return known[answer]


def _is_yes(answer: str) -> bool:
    return _folded(answer) in ("y", "yes", "是", "好")


def _folded(answer: str) -> str:
    return unicodedata.normalize("NFKC", answer).lower()


def _ask(prompt: str, read: Callable[[str], str] = input) -> str:
    # The event loop's own handler would leave Ctrl-C waiting until the line is finished.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        answer = read(f"{prompt} ")
        answer.encode()
    except EOFError:
        raise UserError("The input ended before the last answer. No config was written.") from None
    except UnicodeError:
        raise UserError("That answer is not UTF-8. Set the terminal to UTF-8.") from None
    finally:
        signal.signal(signal.SIGINT, handler)
    if not sys.stdin.isatty():
        print()
    return answer.lstrip("\ufeff").strip()


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _write(file: Path, text: str | None) -> None:
    """Private from its first byte, and whole or not at all. With no text, only a rehearsal."""
    file = file.resolve()
    try:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            if text is not None:
                (draft := Path(scratch, file.name)).touch(mode=0o600)
                draft.write_text(text, encoding="utf-8")
                draft.replace(file)
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}. Name another file with --config.") from None
