"""`hermes-router relay`: one turn of Claude Code for a script, with no Discord and no database."""

from __future__ import annotations

import json
import sys
import tempfile
from argparse import Namespace
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, assert_never

import anyio

from bot import app, config
from bot.errors import UserError
from bot.masking import Mask
from relay import runs
from relay.host import Host, HostError
from relay.local import LocalHost
from router import briefing, grammar, prompts, questions, resuming
from router.records import adapter

MAX_REQUEST = 1024 * 1024
EXITS = {"done": 0, "question": 10, "quota": 75, "failed": 1}
_CANNOT = {
    "missing": "Claude Code was not found: {}. Install it, or set `claude.command`.",
    "too_old": "Claude Code is too old: {}. Run `claude update`.",
    "no_key": "The variable {} holds no key. Set it.",
}


@dataclass(frozen=True)
class Report:
    status: Literal["done", "question", "quota", "failed"]
    text: str
    questions: tuple[runs.Clarification, ...] = ()
    session_id: str | None = None


async def main(arguments: Namespace) -> int:
    report, mask = Report("failed", "Stopped by a signal."), Mask(())
    try:
        file = config.locate(arguments.config)
        settings = config.load(file)
        mask, spec = Mask(settings.secrets), _spec(settings, arguments)
    except UserError as error:
        report = Report("failed", str(error))
    else:
        with tempfile.TemporaryDirectory(prefix="hermes-relay-") as ledgers:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(app.stop_on_signal, tasks.cancel_scope)
                async with LocalHost.open(app.machine(settings, file, Path(ledgers))) as host:
                    report = await _Turn(host, settings.state_dir / "relay", spec).take()
                tasks.cancel_scope.cancel()
    sys.stdout.buffer.write(json.dumps(asdict(mask(report)), ensure_ascii=False).encode() + b"\n")
    return EXITS[report.status]


def _spec(settings: config.Config, arguments: Namespace) -> runs.RunSpec:
    session = arguments.resume and grammar.key(grammar.after("resume:", arguments.resume) or "")
    if arguments.resume and not resuming.SESSION_ID.fullmatch(session):
        raise UserError("Write resume:<session-id>, with all 36 characters of the id.")
    if not (cwd := Path(arguments.cwd).expanduser().resolve()).is_dir():
        raise UserError(f"--cwd: {cwd} is not a directory.")
    if len(data := sys.stdin.buffer.read(MAX_REQUEST + 1)) > MAX_REQUEST:
        raise UserError("The request is over 1 MB. Put the bulk in a file, and name that.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(
            "Standard input is not UTF-8. Convert it, for example with iconv."
        ) from None
    if not text.strip():
        raise UserError("Standard input is empty. Send the request, or the answer, there.")
    claude = settings.claude
    return runs.RunSpec(
        str(cwd),
        runs.Prompt(text),
        next(iter(settings.every_provider.values())).route,
        session or None,
        system=prompts.ASKING,
        mode=claude.permission_mode,
        allowed=(*briefing.ALWAYS_ALLOWED, *claude.allowed_tools),
        stall_after=claude.stall_after,
        max_seconds=claude.max_run,
    )


class _Turn:
    """An open approval is kept in a file named after its session, for the next call to answer."""

    def __init__(self, host: Host, approvals: Path, spec: runs.RunSpec) -> None:
        self._host, self._approvals, self._spec = host, approvals, spec
        self._session = spec.session
        self._open: runs.Approval | None = None

    async def take(self) -> Report:
        host, spec = self._host, self._spec
        try:
            fault = await host.probe_local(spec.provider)
            fault = fault or await host.probe_provider(spec.provider, spec.cwd)
            report = self._report(fault or await self._run())
        except (HostError, OSError) as error:
            report = Report("failed", str(error))
        return replace(report, session_id=self._session)

    async def _run(self) -> runs.Outcome:
        spec, grant = self._answering()
        async with self._host.run(spec) as run:
            async for event in run:
                match event:
                    case runs.Started(session):
                        self._session = session
                    case runs.ModelSpoke():  # the answer has arrived, and is not to count twice
                        self._file.unlink(missing_ok=True)
                    case runs.ApprovalWanted(call, wanted) if grant and grant.covers(wanted):
                        grant = None
                        await run.send(runs.Allow(call))
                    case runs.ApprovalWanted(call, wanted):
                        self._open = wanted
                        await run.send(runs.Postpone(call))
                    case runs.Ended(ending):
                        outcome = ending
        return outcome

    @property
    def _file(self) -> Path:
        return self._approvals / f"{self._session}.json"

    def _answering(self) -> tuple[runs.RunSpec, runs.Approval | None]:
        spec = self._spec
        if not self._file.exists():
            return spec, None
        asked = adapter(runs.Approval).validate_json(self._file.read_bytes())
        verdict = questions.verdict_in(spec.prompt.text)
        prompt = replace(spec.prompt, context=(prompts.decided(asked, verdict),))
        mode = briefing.mode(spec.mode, verdict == "refuse" if asked.is_plan else None)
        return replace(spec, prompt=prompt, mode=mode), None if verdict == "refuse" else asked

    def _report(self, outcome: runs.Outcome) -> Report:
        match outcome:
            case runs.Answered(text):
                return Report("done", text)
            case runs.Asked(clarifications, lead):
                return Report("question", lead, clarifications)
            case runs.Postponed():
                assert self._open
                self._approvals.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._file.write_bytes(adapter(runs.Approval).dump_json(self._open))
                allow = runs.Option("allow", "Allow it once.")
                refuse = runs.Option("refuse", "So does any other text, which is the reason.")
                asked = runs.Clarification(self._open.detail, self._open.tool, (allow, refuse))
                return Report("question", f"Claude asks leave for {self._open.tool}.", (asked,))
            case runs.ProviderDown(trouble, words):
                return Report("quota" if trouble is runs.Trouble.QUOTA else "failed", words)
            case runs.CannotRun(cause, detail):
                return Report("failed", _CANNOT.get(cause, "{}").format(detail))
            case runs.SessionUnusable(detail=detail):
                return Report("failed", f"{detail}\nStart again without resume:<session-id>.")
            case runs.Failed(cause, detail):
                return Report("failed", detail or f"The run {cause}.")
            case _:
                assert_never(outcome)
