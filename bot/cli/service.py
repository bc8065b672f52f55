"""`hermes-router service install`: writes a systemd user unit or a launchd agent."""

from __future__ import annotations

import os
import plistlib
import re
import shlex
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from bot import certificates, config, key_file
from bot.errors import UserError
from bot.invocation import NAME
from bot.render.catalogue import Catalogue

STOP_SECONDS, RESTART_SECONDS = 20, 10
_NEEDED_VARIABLES = re.compile(
    rf"{config.PREFIX}(?!CONFIG$).*|ANTHROPIC_.*|CLAUDE_(CONFIG_DIR|CODE_(OAUTH_TOKEN|USE_.*))"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS",
    re.I,
)
# launchd reads no file of variables, and cannot skip the restart for one exit status.
# This shell script does both.
_LAUNCHER = (
    'set -a; [ ! -f "$0" ] || . "$0"; trap \'kill $!; wait $!; exit 0\' TERM; "$@" & wait $!; '
    f"set -- $?; [ $1 = {os.EX_CONFIG} ] || exit $1"
)


@dataclass(frozen=True)
class Service:
    argv: tuple[str, ...]
    search_path: str
    state_dir: Path

    @property
    def variables(self) -> Path:
        """The environment file, in the state directory so that file tools may not read it."""
        return key_file.file_in(self.state_dir)


@dataclass(frozen=True)
class Definition:
    """A service file, and the commands that the user runs to activate it."""

    file: Path
    text: str
    commands: tuple[str, ...]


async def main(arguments: Namespace) -> int:
    file = config.locate(arguments.config)
    settings = config.load(file)
    if file is None or not settings.discord.token:
        raise UserError("A service needs a config file and a token. Run `hermes-router init`.")
    directories = dict.fromkeys(d for d in os.get_exec_path() if Path(d).is_absolute())
    argv = (str(Path(sys.argv[0]).absolute()), "run", "--config", str(file))
    service = Service(argv, os.pathsep.join(directories), settings.state_dir)
    definition = launchd(service) if sys.platform == "darwin" else systemd(service)
    try:
        service.state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        service.variables.touch(mode=0o600)
        backup = _install(definition)
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}. Check that you own it.") from None
    exported = (name for name, value in os.environ.items() if not certificates.is_fallback(value))
    names = {*filter(_NEEDED_VARIABLES.fullmatch, exported), *settings.key_variables}
    if config.GITHUB_TOKEN_ENV not in os.environ:  # then github.com is unused, or `gh` signs in
        names.discard(config.GITHUB_TOKEN_ENV)
    message = Catalogue(settings)(
        "service.installed",
        file=definition.file,
        kept=backup,
        variables=service.variables,
        names=", ".join(sorted(names - key_file.names(settings.state_dir))),
        commands="\n".join(f"  {command}" for command in definition.commands),
    )
    print(message)
    return 0


def _install(definition: Definition) -> Path | None:
    """Write the file. An old one that differs may hold edits, so return a backup's path."""
    file, data, backup = definition.file, os.fsencode(definition.text), None
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists() and file.read_bytes() != data:
        backup = file.replace(f"{file}.bak")
    file.write_bytes(data)
    return backup


def systemd(service: Service) -> Definition:
    def quoted(word: str) -> str:
        return '"' + re.sub(r'(["\\])', r"\\\1", word).replace("\n", r"\n") + '"'

    # The colon stops `$` from being expanded. EnvironmentFile takes a pattern, and no quotes.
    pattern = re.sub(r"([*?\[\\])", r"\\\1", str(service.variables))
    text = f"""\
[Unit]
Description=Hermes Router

[Service]
ExecStart=:{" ".join(map(quoted, service.argv))}
Environment={quoted(f"PATH={service.search_path}")}
EnvironmentFile=-{pattern}
Restart=on-failure
RestartSec={RESTART_SECONDS}
RestartPreventExitStatus={os.EX_CONFIG}
KillMode=mixed
OOMPolicy=continue
TimeoutStopSec={STOP_SECONDS}

[Install]
WantedBy=default.target
"""
    commands = (
        "systemctl --user daemon-reload",
        f"systemctl --user enable {NAME}",
        f"systemctl --user restart {NAME}",
        "loginctl enable-linger",
    )
    file = config.default_path().parents[1] / f"systemd/user/{NAME}.service"
    return Definition(file, text.replace("%", "%%"), commands)


def launchd(service: Service) -> Definition:
    agent = {
        "Label": NAME,
        "ProgramArguments": ["/bin/sh", "-c", _LAUNCHER, str(service.variables), *service.argv],
        "EnvironmentVariables": {"PATH": service.search_path},
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": RESTART_SECONDS,
        "ExitTimeOut": STOP_SECONDS,
        "StandardErrorPath": str(service.state_dir / "service.log"),
    }
    file = Path.home() / f"Library/LaunchAgents/{NAME}.plist"
    # `bootout` returns while the agent is still stopping, and until then `bootstrap` fails.
    start = f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(file))}"
    commands = (
        f"launchctl bootout gui/{os.getuid()}/{NAME} 2>/dev/null || true",
        f"for i in $(seq {STOP_SECONDS + 10}); do why=$({start} 2>&1) && break; sleep 1; done; "
        'echo "$why"',
    )
    return Definition(file, plistlib.dumps(agent).decode(), commands)
