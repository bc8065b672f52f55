"""The command line. A subcommand's module is imported only when it is asked for."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

import anyio

from bot import certificates, invocation
from bot.errors import UserError, first_of


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("hermes-router", description="Run Claude Code from Discord.")
    top.add_argument("--version", action="version", version=version("hermes-router"))
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, module: str = "") -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument("--config", metavar="PATH", help="the config file")
        added.set_defaults(module=f"bot.cli.{module or name}")
        return added

    command("run", "run the bot")
    command("init", "set up, step by step", "setup.init")
    doctor = command(
        "doctor", "check everything, and say how to fix what is wrong", "doctor.command"
    )
    doctor.add_argument("--json", action="store_true", help="print the findings as JSON")
    command("chat", "use the same router in this terminal, on the current directory")
    relay = command("relay", "pass standard input to Claude Code, and print the outcome as JSON")
    relay.add_argument("--cwd", metavar="DIR", default=".", help="where Claude Code works")
    relay.add_argument("resume", nargs="?", metavar="resume:<session-id>")
    worker = command("worker", "serve this machine's projects to a bot on another, over Temporal")
    worker.add_argument("--name", required=True, help="what the bot's config calls this host")
    command("status", "show the tasks, the providers and the connection")
    web = command("web", "print the workbench's sign-in link")
    web.add_argument("--new-key", action="store_true", help="replace the key, signing everyone out")
    backup = command("backup", "save the database, rules and memory in one file")
    backup.add_argument("target", nargs="?", metavar="FILE", help="default: under state_dir")
    rules = command("rules", "import a Canon rule library")
    rules.add_argument("action", choices=["import"])
    rules.add_argument("path", metavar="PATH", help="a folder or a ZIP file")
    choices = ["keep", "replace", "merge", "both"]
    rules.add_argument("--on-conflict", choices=choices, help="default: ask about each")
    service = command("service", "start the bot with the machine, under systemd or launchd")
    service.add_argument("action", choices=["install"])
    return top


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    certificates.ensure()
    gc.disable()  # one collection after the imports is much quicker than many during them
    from router.api import StorageError  # not at the top, so that `--help` is quick

    module = importlib.import_module(arguments.module)
    gc.collect()
    gc.freeze()
    gc.enable()
    try:
        return int(anyio.run(module.main, arguments))
    except* (UserError, StorageError) as failures:
        error = first_of(failures)
        print(f"hermes-router: {invocation.runnable(str(error))}", file=sys.stderr)
        # The installed service is not restarted after EX_CONFIG, since that would not help.
        status = os.EX_CONFIG if isinstance(error, UserError) else 1
    except* KeyboardInterrupt:
        status = 130
    return status
