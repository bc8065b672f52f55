"""`hermes-router init`: asks what a first config needs, checks the answers, and writes it."""

from __future__ import annotations

import json
import shlex
import tempfile
from argparse import Namespace
from asyncio import CancelledError
from pathlib import Path

import discord
from pydantic import ValidationError

from bot import app, config, invocation, key_file
from bot.cli import discord_lookup
from bot.cli.doctor import local_checks, sandbox_check
from bot.cli.doctor.findings import DoctorContext
from bot.cli.setup.model_setup import ModelSetup
from bot.cli.setup.questions import InputEndedError, ask, choose, is_yes
from bot.cli.setup.roots import ask_roots
from bot.config import DiscordSettings
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from relay import atomic
from relay.local import LocalHost
from relay.runs import Mode
from router.api import Language, Settings, SurfaceError

LANGUAGES: tuple[Language, ...] = ("zh", "en")
_LANGUAGE_NAMES: dict[str, Language] = {"中文": "zh", "chinese": "zh", "english": "en"}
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
_PROVIDER = """
[[providers]]
name = {name}
base_url = {base_url}
api_key_env = {api_key_env}
model = {model}
"""


async def main(arguments: Namespace) -> int:
    file = config.locate(arguments.config) or config.default_path()
    return 0 if await run_setup(file, "init.next") else 1


async def run_setup(file: Path, closing_key: str) -> bool:
    """Ask the questions and write `file`. Returns whether it was written and no check failed."""
    language = choose(Catalogue(Settings()), "init.language", LANGUAGES, _LANGUAGE_NAMES)
    translate = Catalogue(Settings(language=language))
    if file.exists() and not is_yes(ask(translate("init.overwrite", file=file))):
        print(invocation.runnable(translate("init.kept")))
        return False
    _write(file, None)
    state_dir = config.load(None).state_dir
    print(f"\n{translate('init.portal')}")
    settings, application = await _ask_discord(translate)
    print(f"\n{translate('init.invite', **vars(application))}")
    values: dict[str, object] = {
        "language": language,
        "token": settings.token,
        "users": [application.owner],
        "proxy": settings.proxy,
        "roots": ask_roots(translate),
        "mode": choose(translate, "init.mode", tuple(Mode)),
    }
    model = ModelSetup(translate)
    try:
        await model.run()
    except (InputEndedError, KeyboardInterrupt, CancelledError) as stop:
        # Still save if a script ends before the model questions, or on Ctrl-C during a probe.
        skipped_model = isinstance(stop, InputEndedError) and not model.has_begun
        if not (skipped_model or model.provider):
            raise
        print()
    _save(translate, file, _fill_template(_CONFIG, values), model, state_dir)
    await _check_machine(translate, file)
    is_ready = model.probe_passed or not model.has_begun
    flag = "" if file == config.locate(None) else f" --config {shlex.quote(str(file))}"
    commands = {name: f"{invocation.command()} {name}{flag}" for name in ("doctor", "run")}
    closing = closing_key if is_ready else "init.not_ready"
    print(f"\n{translate(closing, file=file, invite=application.invite, **commands)}", flush=True)
    return is_ready


async def _check_machine(translate: Catalogue, file: Path) -> None:
    """Print what `doctor` would of the sandbox, and of git if something is wrong with it."""
    settings = config.load(file)
    with tempfile.TemporaryDirectory(prefix="hermes-init-") as scratch:
        async with LocalHost.open(app.machine(settings, file, Path(scratch, "processes"))) as host:
            ctx = DoctorContext(settings, file, host, Path(scratch), translate)
            print(f"\n{await sandbox_check.on_host(ctx, 'sandbox', host)}")
            async for finding in local_checks.git(ctx):
                if finding.state != "ok":
                    print(finding)


def _save(translate: Catalogue, file: Path, text: str, model: ModelSetup, state_dir: Path) -> None:
    """Write the config, then the key, so that an unwritable state directory loses only the key."""
    provider = model.provider
    if provider and provider.base_url:
        text += _fill_template(_PROVIDER, vars(provider))
    _write(file, text)
    if provider and provider.api_key_env:
        where = key_file.file_in(state_dir)
        try:
            key_file.store(state_dir, provider.api_key_env, model.key)
        except OSError as error:
            fields = {"file": where, "why": error.strerror, "name": provider.api_key_env}
            raise UserError(translate("init.key_not_stored", **fields)) from None
        print(translate("init.key_stored", file=where))


async def _ask_discord(translate: Catalogue) -> tuple[DiscordSettings, discord_lookup.Application]:
    """Ask until Discord is reachable, accepts the token and has the message intent on."""
    token = proxy = ""
    while True:
        token = token or _ask_setting(translate, "token")
        settings = DiscordSettings(token=token, proxy=proxy)
        try:
            application = await discord_lookup.application(settings)
        except discord.LoginFailure:
            print(translate("init.refused"))
            token = ""
        except (SurfaceError, UserError) as error:
            is_untrusted = isinstance(error, discord_lookup.UntrustedCertificateError)
            print(translate("doctor.untrusted" if is_untrusted else "init.unreachable", why=error))
            proxy = _ask_setting(translate, "proxy")
        else:
            if application.reads_messages or is_yes(ask(translate("init.no_intent"))):
                return settings, application


def _ask_setting(translate: Catalogue, key: str) -> str:
    """Ask for a valid value of a key under [discord]. Only the proxy may be empty."""
    while True:
        text = ask(translate(f"init.{key}"), hidden=key == "token").strip("\"'“”")
        if key == "proxy" and text and "://" not in text:
            text = f"http://{text}"
        try:
            value: str = getattr(DiscordSettings.model_validate({key: text}), key)
            if value or key == "proxy":
                return value
        except ValidationError:
            pass
        print(translate(f"init.bad_{key}"))


def _fill_template(template: str, values: dict[str, object]) -> str:
    """Insert the values as JSON, whose strings, numbers and lists are also valid TOML."""
    return template.format_map({k: json.dumps(v, ensure_ascii=False) for k, v in values.items()})


def _write(file: Path, text: str | None) -> None:
    """Write a private file atomically. With no text, only check that it could be written."""
    file = file.resolve()
    try:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if text is None:
            tempfile.TemporaryFile(dir=file.parent).close()
        else:
            atomic.write(file, text.encode())
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}. Name another file with --config.") from None
