"""`hermes-router relay`: one turn of Claude Code for a script, with no Discord and no database."""

from __future__ import annotations

import json
import sys
import tempfile
from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, assert_never

import anyio

from bot import app, config
from bot.cli import probe_errors
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from relay import passages, runs
from relay.host import Host, HostError
from relay.local import LocalHost
from relay.masking import LearningMask
from router.api import (
    ASKING,
    SESSION_ID,
    Settings,
    approvals,
    grammar,
    stored,
    verdict_in,
)

MAX_REQUEST = 1024 * 1024
EXIT_CODES = {"done": 0, "question": 10, "quota": 75, "failed": 1}


@dataclass(frozen=True)
class Report:
    """The command's result, which is printed as one line of JSON."""

    status: Literal["done", "question", "quota", "failed"]
    text: str
    questions: tuple[runs.Clarification, ...] = ()
    session_id: str | None = None


async def main(arguments: Namespace) -> int:
    try:
        report = await _relay(arguments)
    except (UserError, OSError) as error:
        report = Report("failed", str(error))
    line = json.dumps(asdict(report), ensure_ascii=False) + "\n"
    sys.stdout.buffer.write(line.encode(errors="replace"))
    return EXIT_CODES[report.status]


async def _relay(arguments: Namespace) -> Report:
    if not (cwd := Path(arguments.cwd).expanduser().resolve()).is_dir():
        raise UserError(f"--cwd: {cwd} is not a directory.")
    file = config.locate(arguments.config, project=cwd)
    settings = config.load(file)
    turn = _Turn(settings.state_dir / "relay", _spec(settings, arguments, cwd))
    report = Report("failed", "Stopped by a signal.")
    with tempfile.TemporaryDirectory(prefix="hermes-relay-") as process_dir:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(app.stop_on_signal, tasks.cancel_scope)
            async with LocalHost.open(app.machine(settings, file, Path(process_dir))) as host:
                report = await turn.run_once(host)
            tasks.cancel_scope.cancel()
    if report.status in ("quota", "failed"):
        report = replace(report, text=passages.joined((*turn.written, report.text)))
    return LearningMask(settings.secrets, settings.state_dir)(
        replace(report, session_id=turn.session)
    )


def _spec(settings: config.Config, arguments: Namespace, cwd: Path) -> runs.RunSpec:
    session = arguments.resume and grammar.key(grammar.after("resume:", arguments.resume) or "")
    if arguments.resume and not SESSION_ID.fullmatch(session):
        raise UserError("Write resume:<session-id>, with all 36 characters of the id.")
    if len(data := sys.stdin.buffer.read(MAX_REQUEST + 1)) > MAX_REQUEST:
        raise UserError("The request is over 1 MB. Put the bulk in a file, and name that.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError("Standard input is not UTF-8. Convert it with iconv.") from None
    if "\0" in text:
        raise UserError("Standard input has NUL bytes. If it is UTF-16, convert it with iconv.")
    if not text.strip():
        raise UserError("Standard input is empty. Send the request, or the answer, there.")
    claude = settings.claude
    return runs.RunSpec(
        str(cwd),
        runs.Prompt(text),
        next(iter(settings.every_provider.values())).route,
        session or None,
        system=ASKING,
        mode=claude.permission_mode,
        allowed=claude.allowed_tools,
        stall_after=claude.stall_after,
        max_seconds=claude.max_run,
    )


def _explain(fault: runs.CannotRun | runs.ProviderDown) -> str:
    return "\n".join(probe_errors.explain(Catalogue(Settings(language="en")), fault))


@dataclass(frozen=True)
class _PendingAnswer:
    """What the call that answers a question needs to know, and the session does not store."""

    approval: runs.Approval | None = None
    planning: bool | None = None


class _Turn:
    """One turn. If it ends in a question, a file named after the session is left for the next."""

    def __init__(self, directory: Path, spec: runs.RunSpec) -> None:
        self._directory, self._spec = directory, spec
        self.session = spec.session
        self.written: list[str] = []
        self._approval: runs.Approval | None = None
        self._planning: bool | None = None

    async def run_once(self, host: Host) -> Report:
        provider, cwd = self._spec.provider, self._spec.cwd
        try:
            fault = await host.probe_local(provider) or await host.probe_provider(provider, cwd)
            outcome = fault or await self._run(host)
            match outcome:
                case runs.ProviderDown(runs.OutageKind.BUSY, found_by="run"):  # it may be a quota
                    outcome = await host.probe_provider(provider, cwd) or outcome
                case runs.Asked() | runs.Postponed() if (
                    self._approval or self._planning is not None
                ):
                    self._directory.mkdir(parents=True, exist_ok=True, mode=0o700)
                    pending = _PendingAnswer(self._approval, self._planning)
                    self._file.write_bytes(json.dumps(stored.dump(pending)).encode())
        except (HostError, OSError) as error:
            return Report("failed", str(error))
        return self._report(outcome)

    async def _run(self, host: Host) -> runs.Outcome:
        spec, grant = self._apply_answer()
        async with host.run(spec) as run:
            async for event in run:
                match event:
                    case runs.Started(session):
                        self.session = session
                    case runs.ModelResponded():  # the answer has arrived, and must not apply twice
                        self._file.unlink(missing_ok=True)
                    case runs.Wrote(text):
                        self.written.append(text)
                    case runs.ModeChanged(planning):
                        self._planning = planning
                    case runs.ApprovalWanted() if allow := approvals.use_grant(grant, event):
                        grant = None
                        await run.send(allow)
                    case runs.ApprovalWanted(call, wanted):
                        self._approval = wanted
                        await run.send(runs.Postpone(call))
                    case runs.Ended(ending):
                        outcome = ending
        return outcome

    @property
    def _file(self) -> Path:
        return self._directory / f"{self.session}.json"

    def _apply_answer(self) -> tuple[runs.RunSpec, runs.Approval | None]:
        """The spec with the input applied as a verdict, if one is due, and the call it grants."""
        spec, pending, grant = self._spec, _PendingAnswer(), None
        with suppress(FileNotFoundError, ValueError):  # the worst is to be asked again
            pending = stored.load(_PendingAnswer, json.loads(self._file.read_bytes()))
        self._planning = pending.planning
        if pending.approval:
            verdict = verdict_in(spec.prompt.text)
            decision = approvals.decide(pending.approval, verdict, spec.prompt, pending.planning)
            spec, grant = replace(spec, prompt=decision.prompt), decision.grant
            self._planning = decision.planning
        return replace(spec, mode=approvals.permission_mode(spec.mode, self._planning)), grant

    def _ask_permission(self, wanted: runs.Approval) -> Report:
        allow = runs.Option("allow", "Allow it once.")
        refuse = runs.Option("refuse", "Refuse it. Any other text also refuses, as the reason.")
        asked = runs.Clarification(wanted.detail, wanted.tool, (allow, refuse))
        before = [text for text in self.written if not passages.repeats(wanted.detail, text)]
        request = f"Claude asks for permission to use {wanted.tool}. {wanted.description}".strip()
        return Report("question", passages.joined((*before, request)), (asked,))

    def _report(self, outcome: runs.Outcome) -> Report:
        match outcome:
            case runs.Answered(text):
                return Report("done", passages.joined((*self.written, text)))
            case runs.Asked(clarifications, lead):
                return Report("question", passages.joined((*self.written, lead)), clarifications)
            case runs.Postponed():
                assert self._approval
                return self._ask_permission(self._approval)
            case runs.ProviderDown(command=command) if command:
                return Report("failed", _explain(outcome))
            case runs.ProviderDown(kind, message):
                return Report("quota" if kind is runs.OutageKind.QUOTA else "failed", message)
            case runs.CannotRun():
                return Report("failed", _explain(outcome))
            case runs.Rejected("unknown" | "media", message):
                return Report("failed", message)
            case runs.SessionLost(detail) | runs.Rejected(message=detail):
                return Report("failed", f"{detail}\nStart again without resume:<session-id>.")
            case runs.Failed(cause, detail):
                return Report("failed", detail or f"The run {cause}.")
            case _:
                assert_never(outcome)
