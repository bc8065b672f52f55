"""`hermes-router doctor`: runs every check, and prints each finding with its mend."""

from __future__ import annotations

import json
import tempfile
from argparse import Namespace
from collections.abc import AsyncIterator
from dataclasses import asdict, replace
from pathlib import Path

from bot import app, config, invocation
from bot.cli.doctor.checks import examine
from bot.cli.doctor.findings import DoctorContext, Finding
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from relay.local import LocalHost
from relay.masking import LearningMask

_MARKS = {"ok": "✓", "warn": "!", "fail": "✗", "skip": "-"}


async def main(arguments: Namespace) -> int:
    findings = []
    async for found in _findings(config.locate(arguments.config)):
        findings.append(finding := replace(found, mend=invocation.runnable(found.mend)))
        if not arguments.json:
            mend = f"\n    → {finding.mend}" if finding.mend else ""
            print(f"{_MARKS[finding.state]} {finding.check}: {finding.detail}{mend}", flush=True)
    is_well = all(finding.state != "fail" for finding in findings)
    if arguments.json:
        report = {"ok": is_well, "findings": [asdict(finding) for finding in findings]}
        print(json.dumps(report, ensure_ascii=False, indent=2))
    return 0 if is_well else 1


async def _findings(file: Path | None) -> AsyncIterator[Finding]:
    try:
        settings = config.load(file)
    except UserError as error:
        yield Finding(
            "config", "fail", "It cannot be used, so nothing else was checked.", str(error)
        )
        return
    mask = LearningMask(settings.secrets, settings.state_dir)
    # Opening a host ends the processes in its ledgers, so the bot's own must not be used.
    with tempfile.TemporaryDirectory(prefix="hermes-doctor-") as scratch:
        async with LocalHost.open(app.machine(settings, file, Path(scratch, "ledgers"))) as host:
            ctx = DoctorContext(settings, file, host, Path(scratch), Catalogue(settings))
            async for finding in examine(ctx):
                yield mask(finding)
