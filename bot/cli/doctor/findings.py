"""What a check is given, and what it reports."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bot.cli import probe_errors
from bot.config import Config
from bot.render.catalogue import Catalogue
from relay.host import Host
from relay.runs import CannotRun, ProviderDown

State = Literal["ok", "warn", "fail", "skip"]
_MARKS = {"ok": "✓", "warn": "!", "fail": "✗", "skip": "-"}


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    detail: str
    fix: str = ""

    def __str__(self) -> str:
        fix = f"\n    → {self.fix}" if self.fix else ""
        return f"{_MARKS[self.state]} {self.check}: {self.detail}{fix}"


@dataclass(frozen=True)
class DoctorContext:
    config: Config
    file: Path | None
    host: Host
    scratch: Path
    translate: Catalogue

    def finding(self, check: str, state: State, key: str, **fields: object) -> Finding:
        """Fill in the template `doctor.KEY`: its first line is the detail, and the rest the fix."""
        flat = {name: str(value).replace("\n", " ") for name, value in fields.items()}
        lines = self.translate(f"doctor.{key}", **flat)
        detail, _, fix = lines.partition("\n")
        return Finding(check, state, detail, fix)

    def probe_result(
        self, check: str, failure: CannotRun | ProviderDown | None, ok_key: str
    ) -> Finding:
        """The probe's failure with its fix, or the template `ok_key` if the probe passed."""
        if failure is None:
            return self.finding(check, "ok", ok_key)
        return Finding(check, "fail", *probe_errors.explain(self.translate, failure))
