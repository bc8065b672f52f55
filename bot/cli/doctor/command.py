"""`hermes-router doctor`: runs every check, and prints each finding with its fix."""

from __future__ import annotations

import json
import tempfile
from argparse import Namespace
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from bot import app, config, invocation
from bot.cli.doctor.checks import run_checks
from bot.cli.doctor.findings import DoctorContext, Finding
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from relay.local import LocalHost
from relay.masking import LearningMask


async def main(arguments: Namespace) -> int:
    findings = []
    async for found in _findings(config.locate(arguments.config)):
        finding = replace(found, fix=invocation.runnable(found.fix))
        findings.append(finding)
        if not arguments.json:
            print(finding, flush=True)
    is_ok = all(finding.state != "fail" for finding in findings)
    if arguments.json:
        report = {"ok": is_ok, "findings": [_as_json(finding) for finding in findings]}
        print(json.dumps(report, ensure_ascii=False, indent=2))
    return 0 if is_ok else 1


def _as_json(finding: Finding) -> dict[str, str]:
    # Scripts read the fix under the key "mend".
    return {
        "check": finding.check,
        "state": finding.state,
        "detail": finding.detail,
        "mend": finding.fix,
    }


async def _findings(file: Path | None) -> AsyncIterator[Finding]:
    try:
        settings = config.load(file)
    except UserError as error:
        yield Finding(
            "config", "fail", "It cannot be used, so nothing else was checked.", str(error)
        )
        return
    mask = LearningMask(settings.secrets, settings.state_dir)
    # Opening a host kills the processes recorded in its directory, so do not use the bot's.
    with tempfile.TemporaryDirectory(prefix="hermes-doctor-") as scratch:
        async with LocalHost.open(app.machine(settings, file, Path(scratch, "processes"))) as host:
            ctx = DoctorContext(settings, file, host, Path(scratch), Catalogue(settings))
            async for finding in run_checks(ctx):
                yield mask(finding)
