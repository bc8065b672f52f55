"""The layouts of reviews, gates, merges and rollbacks."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.pages import Control, Page, controls, filled, lay_out
from router.features.delivery import notices
from router.features.gates.changes import ENDED, Finding, Gates, Stage
from router.features.gates.health import PASSES

GATES = ("snapshot", "load", "smoke", "observe")
MOST_WARNINGS, MOST_SAMPLES = 5, 8


@lay_out.register
def _gates(notice: Gates, say: Catalogue) -> Page:
    states = [str(check.state) for check in notice.checks]
    if notice.stage not in (*ENDED, Stage.WAITING):
        states.append("running")
    rows = [
        say(f"gate.{state}", gate=say(f"gate.{gate}"))
        for gate, state in zip(GATES, states + ["ahead"] * len(GATES), strict=False)
    ]
    is_observing = notice.stage is Stage.OBSERVING and notice.passed_samples
    # What stopped it has a message of its own.
    remarks = [check.finding for check in notice.checks if check.finding and not check.stops]
    warnings = [warning for check in notice.checks for warning in check.warnings]
    text = filled(
        notice,
        say,
        stage=say(f"stage.{notice.stage}"),
        rows="\n".join(rows),
        samples=f"{notice.passed_samples}/{PASSES}" if is_observing else "",
        findings=_findings([*remarks, *warnings[:MOST_WARNINGS]], say),
        more=max(0, len(warnings) - MOST_WARNINGS),
    )
    return Page(text)


@lay_out.register
def _reviewed(notice: notices.Reviewed, say: Catalogue) -> Page:
    verdict = notice.verdict
    text = say(
        f"Reviewed.{verdict.verdict}",
        reviewer=notice.reviewer,
        commit=notice.commit,
        summary=verdict.summary,
        faults="\n".join(say("Reviewed.fault", **vars(fault)) for fault in verdict.faults),
    )
    remarks = say(
        "Reviewed.remarks",
        tier=verdict.tier,
        claimed=notice.claimed_tier,
        documents=" ".join(verdict.documents.split()),
        questions=" ".join(verdict.questions.split()),
    )
    return Page(f"{text}\n{remarks}", say("Reviewed.repeat") if notice.is_repeat else "")


@lay_out.register
def _sent_back(notice: notices.SentBack, say: Catalogue) -> Page:
    return Page(filled(notice, say, findings=_findings(notice.findings, say)))


@lay_out.register
def _waits(notice: notices.ReviewWaits, say: Catalogue) -> Page:
    return _offer(notice, say)


@lay_out.register
def _refused(notice: notices.ReviewRefused, say: Catalogue) -> Page:
    # A thread's `!model` does not reach the reviewer.
    key = "review_model" if notice.fix == "model" else notice.fix or "unknown"
    return _offer(notice, say, fix=say(f"fix.{key}", command=notice.command))


@lay_out.register
def _halted(notice: notices.Halted, say: Catalogue) -> Page:
    return _offer(notice, say, findings=_findings(notice.findings, say))


@lay_out.register
def _rolled_back(notice: notices.RolledBack, say: Catalogue) -> Page:
    shown = notice.samples[-MOST_SAMPLES:]
    samples = (say(f"sample.{'failed' if s.finding else 'passed'}", at=s.at) for s in shown)
    last = [s.finding for s in shown if s.finding][-1:]
    findings = _findings([*notice.findings, *last], say)
    return _offer(notice, say, findings=findings, samples="\n".join(samples))


@lay_out.register
def _unrecorded_merge(notice: notices.UnrecordedMerge, say: Catalogue) -> Page:
    text = filled(notice, say, later=notice.unrecorded[:7], latest=notice.in_force[:7])
    return Page(text, "", controls(notice, say))


@lay_out.register
def _choose_base(notice: notices.ChooseBase, say: Catalogue) -> Page:
    buttons = tuple(map(Control, notice.branches, notice.actions))
    return Page(filled(notice, say), say("ChooseBase.hint"), buttons)


@lay_out.register
def _base_conflict(notice: notices.BaseConflict, say: Catalogue) -> Page:
    command = f"git rebase --onto {shlex.quote(notice.base)} {notice.start[:12]}"
    return Page(filled(notice, say, command=command))


def _offer(notice: notices.Offer, say: Catalogue, **more: object) -> Page:
    typed = " / ".join(markdown.code(f"!{verb}") for verb in notice.choices.verbs)
    return Page(filled(notice, say, **more), say("offer.typed", typed=typed), controls(notice, say))


def _findings(findings: Iterable[Finding], say: Catalogue) -> str:
    return "\n".join(say(f"finding.{found.why}", detail=found.detail) for found in findings)
