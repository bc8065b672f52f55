"""The layouts of reviews, gates, merges and rollbacks."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import Control, RenderedMessage, controls, filled, lay_out
from router.features.delivery import notices
from router.features.gates.changes import ENDED, Finding, Gates, Stage
from router.features.gates.health import PASSES

GATES = ("snapshot", "load", "smoke", "observe")
MAX_WARNINGS, MAX_SAMPLES = 5, 8


@lay_out.register
def _gates(notice: Gates, translate: Catalogue) -> RenderedMessage:
    states = [str(check.state) for check in notice.checks]
    if notice.stage not in (*ENDED, Stage.WAITING):
        states.append("running")
    rows = [
        translate(f"gate.{state}", gate=translate(f"gate.{gate}"))
        for gate, state in zip(GATES, states + ["ahead"] * len(GATES), strict=False)
    ]
    is_observing = notice.stage is Stage.OBSERVING and notice.passed_samples
    # A finding that stopped the change is left out: it has a message of its own.
    remarks = [check.finding for check in notice.checks if check.finding and not check.stops]
    warnings = [warning for check in notice.checks for warning in check.warnings]
    text = filled(
        notice,
        translate,
        stage=translate(f"stage.{notice.stage}"),
        rows="\n".join(rows),
        samples=f"{notice.passed_samples}/{PASSES}" if is_observing else "",
        findings=_findings([*remarks, *warnings[:MAX_WARNINGS]], translate),
        more=max(0, len(warnings) - MAX_WARNINGS),
    )
    return RenderedMessage(text)


@lay_out.register
def _reviewed(notice: notices.Reviewed, translate: Catalogue) -> RenderedMessage:
    verdict = notice.verdict
    text = translate(
        f"Reviewed.{verdict.verdict}",
        reviewer=notice.reviewer,
        commit=notice.commit,
        summary=verdict.summary,
        faults="\n".join(translate("Reviewed.fault", **vars(fault)) for fault in verdict.faults),
    )
    remarks = translate(
        "Reviewed.remarks",
        tier=verdict.tier,
        claimed=notice.claimed_tier,
        documents=" ".join(verdict.documents.split()),
        questions=" ".join(verdict.questions.split()),
    )
    return RenderedMessage(
        f"{text}\n{remarks}", translate("Reviewed.repeat") if notice.is_repeat else ""
    )


@lay_out.register
def _sent_back(notice: notices.SentBack, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(
        filled(notice, translate, findings=_findings(notice.findings, translate))
    )


@lay_out.register
def _waits(notice: notices.ReviewWaits, translate: Catalogue) -> RenderedMessage:
    return _offer(notice, translate)


@lay_out.register
def _refused(notice: notices.ReviewRefused, translate: Catalogue) -> RenderedMessage:
    # A thread's `!model` does not reach the reviewer.
    key = "review_model" if notice.fix == "model" else notice.fix or "unknown"
    return _offer(notice, translate, fix=translate(f"fix.{key}", command=notice.command))


@lay_out.register
def _halted(notice: notices.Halted, translate: Catalogue) -> RenderedMessage:
    return _offer(notice, translate, findings=_findings(notice.findings, translate))


@lay_out.register
def _rolled_back(notice: notices.RolledBack, translate: Catalogue) -> RenderedMessage:
    shown = notice.samples[-MAX_SAMPLES:]
    samples = (translate(f"sample.{'failed' if s.finding else 'passed'}", at=s.at) for s in shown)
    last = [s.finding for s in shown if s.finding][-1:]
    findings = _findings([*notice.findings, *last], translate)
    return _offer(notice, translate, findings=findings, samples="\n".join(samples))


@lay_out.register
def _unrecorded_merge(notice: notices.UnrecordedMerge, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, later=notice.unrecorded[:7], latest=notice.in_force[:7])
    return RenderedMessage(text, "", controls(notice, translate))


@lay_out.register
def _choose_base(notice: notices.ChooseBase, translate: Catalogue) -> RenderedMessage:
    buttons = tuple(map(Control, notice.branches, notice.actions))
    return RenderedMessage(filled(notice, translate), translate("ChooseBase.hint"), buttons)


@lay_out.register
def _base_conflict(notice: notices.BaseConflict, translate: Catalogue) -> RenderedMessage:
    command = f"git rebase --onto {shlex.quote(notice.base)} {notice.start[:12]}"
    return RenderedMessage(filled(notice, translate, command=command))


def _offer(notice: notices.Offer, translate: Catalogue, **more: object) -> RenderedMessage:
    """Lay out a notice with its buttons, and a hint of the commands that do the same."""
    typed = " / ".join(markdown.code(f"!{verb}") for verb in notice.choices.verbs)
    return RenderedMessage(
        filled(notice, translate, **more),
        translate("offer.typed", typed=typed),
        controls(notice, translate),
    )


def _findings(findings: Iterable[Finding], translate: Catalogue) -> str:
    return "\n".join(translate(f"finding.{found.why}", detail=found.detail) for found in findings)
