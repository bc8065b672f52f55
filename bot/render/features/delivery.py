"""The layouts of reviews, gates, merges and rollbacks."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.features import pulls
from bot.render.messages import Control, RenderedMessage, button, controls, filled, lay_out
from router.api import Action
from router.features.delivery import notices
from router.features.gates.changes import ENDED, QUEUED, Check, Finding, Gates, Stage
from router.features.gates.health import PASSES

GATES = ("snapshot", "load", "smoke", "observe")
MAX_WARNINGS, MAX_SAMPLES, MAX_FAULTS = 5, 8, 4
MAX_STATUS = 1400  # characters: it must stay one post, since only the last can be edited
MAX_SUMMARY, MAX_FAULT = 240, 160  # characters, in a message that shows a verdict in brief
_AFTER_THE_CHECKS = ("in_the_way", "not_applied", "moved")


@lay_out.register
def _status(notice: notices.DeliveryStatus, translate: Catalogue) -> RenderedMessage:
    gates = notice.gates
    parts = (
        _headline(notice, translate),
        _brief_verdict(notice.review, translate) if notice.review else "",
        _gate_progress(gates, translate) if gates else "",
        *_rejections(notice, translate),
    )
    text = markdown.clip("\n".join(filter(None, parts)), MAX_STATUS)
    if notice.why == "pull" and notice.pull:
        return pulls.with_buttons(text, notice.pull, translate)
    if not notice.actions:
        return RenderedMessage(text)
    step = "merged" if notice.why == "merged" else "reviewed"
    hint, label = (translate(f"DeliveryStatus.{part}.{step}") for part in ("hint", "button"))
    message = RenderedMessage(text, hint, (Control(label, notice.actions[0]),))
    return with_push(message, "after_merge", translate) if notice.can_push else message


def with_push(message: RenderedMessage, hint: str, translate: Catalogue) -> RenderedMessage:
    footer = f"{message.footer}\n{translate(f'push.{hint}')}".strip()
    push = Control(translate("push.start"), notices.PUSH)
    return replace(message, footer=footer, controls=(*message.controls, push))


def _headline(notice: notices.DeliveryStatus, translate: Catalogue) -> str:
    if notice.pull and notice.why == "pull":
        return pulls.headline(notice.pull, notice.name, translate)
    if notice.pull and notice.merged:
        link = pulls.link(notice.pull, translate)
        return translate("pull.merged", **vars(notice.merged), link=link)
    if part := notice.merged or notice.reviewing or notice.sent_back:
        return lay_out(part, translate).text
    state = f"stage.{notice.gates.stage}" if notice.gates else f"DeliveryStatus.state.{notice.why}"
    return translate("DeliveryStatus.headline", name=notice.name, state=translate(state))


def _brief_verdict(review: notices.Reviewed, translate: Catalogue) -> str:
    verdict = review.verdict
    faults = [
        translate("Reviewed.fault", where=_line(f.where, 60), problem=_line(f.problem, MAX_FAULT))
        for f in verdict.faults[:MAX_FAULTS]
    ]
    more = translate("DeliveryStatus.more_faults", more=len(verdict.faults) - len(faults))
    return translate(
        f"Reviewed.{verdict.verdict}",
        reviewer=review.reviewer,
        commit=review.commit[:7],
        summary=_line(verdict.summary, MAX_SUMMARY),
        faults="\n".join(filter(None, (*faults, more))),
    )


def _rejections(notice: notices.DeliveryStatus, translate: Catalogue) -> list[str]:
    """A line for each earlier rejection, and the faults of the one that Claude is fixing."""
    earlier, lines = list(notice.rejections), []
    if earlier and notice.sent_back and not notice.sent_back.findings:
        lines.append(_brief_verdict(earlier.pop(), translate))
    for review in earlier:
        problems = " / ".join(fault.problem for fault in review.verdict.faults)
        problem = problems or review.verdict.summary
        lines.append(
            translate("DeliveryStatus.rejected", reviewer=review.reviewer, problem=problem)
        )
    return lines


def _line(text: str, limit: int) -> str:
    return markdown.clip(" ".join(text.split()), limit)


@lay_out.register
def _gates(notice: Gates, translate: Catalogue) -> RenderedMessage:
    stage, progress = translate(f"stage.{notice.stage}"), _gate_progress(notice, translate)
    return RenderedMessage(filled(notice, translate, stage=stage, progress=progress))


def _gate_progress(status: Gates, translate: Catalogue) -> str:
    is_running = status.stage not in (*ENDED, *QUEUED, Stage.UNDOING, Stage.REDEPLOYING)
    is_observing = status.stage is Stage.OBSERVING and status.passed_samples
    samples = f"{status.passed_samples}/{PASSES}" if is_observing else ""
    return _gate_rows(status.checks, translate, samples, is_running=is_running)


def _gate_rows(
    checks: Sequence[Check], translate: Catalogue, samples: str = "", *, is_running: bool = False
) -> str:
    if checks and (last := checks[-1].finding) and last.why in _AFTER_THE_CHECKS:
        return ""  # its row would say that the tests had failed
    states = [str(check.state) for check in checks]
    if is_running:
        states.append("running")
    rows = [
        translate(f"gate.{state}", gate=translate(f"gate.{gate}"))
        for gate, state in zip(GATES, states + ["ahead"] * len(GATES), strict=False)
    ]
    # A finding that stopped the change is left out: the notice of that has it.
    remarks = [check.finding for check in checks if check.finding and not check.stops]
    warnings = [warning for check in checks for warning in check.warnings]
    return translate(
        "gate.all",
        rows="\n".join(rows),
        samples=samples,
        findings=finding_lines([*remarks, *warnings[:MAX_WARNINGS]], translate),
        more=max(0, len(warnings) - MAX_WARNINGS),
    )


@lay_out.register
def _reviewed(notice: notices.Reviewed, translate: Catalogue) -> RenderedMessage:
    verdict = notice.verdict
    text = translate(
        f"Reviewed.{verdict.verdict}",
        reviewer=notice.reviewer,
        commit=notice.commit[:7],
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
    repeat = translate("Reviewed.repeat") if notice.is_repeat else ""
    finish = Control(translate("DeliveryStatus.button.reviewed"), Action.for_command("finish"))
    if verdict.verdict == "pass":
        hint = translate("DeliveryStatus.hint.reviewed")
        return RenderedMessage(f"{text}\n{remarks}\n{repeat}".strip(), hint, (finish,))
    return RenderedMessage(f"{text}\n{remarks}\n{repeat}".strip())


@lay_out.register
def _sent_back(notice: notices.SentBack, translate: Catalogue) -> RenderedMessage:
    findings = finding_lines(notice.findings, translate)
    if any(finding.why == "conflict" for finding in notice.findings):
        return RenderedMessage(translate("DeliveryStatus.resolving", findings=findings))
    return RenderedMessage(filled(notice, translate, findings=findings))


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
    offer = _offer(notice, translate, findings=finding_lines(notice.findings, translate))
    parts = (
        offer.text,
        lay_out(notice.review, translate).text if notice.review else "",
        _gate_rows(notice.checks, translate) if notice.checks else "",
    )
    retry = (Control(translate("Halted.retry"), notice.retry, "main"),) if notice.retry else ()
    return replace(offer, text="\n".join(filter(None, parts)), controls=(*retry, *offer.controls))


@lay_out.register
def _rolled_back(notice: notices.RolledBack, translate: Catalogue) -> RenderedMessage:
    shown = notice.samples[-MAX_SAMPLES:]
    samples = (translate(f"sample.{'failed' if s.finding else 'passed'}", at=s.at) for s in shown)
    last = [s.finding for s in shown if s.finding][-1:]
    findings = finding_lines([*notice.findings, *last], translate)
    plain = replace(notice, can_push=False)
    message = _offer(plain, translate, findings=findings, samples="\n".join(samples))
    return with_push(message, "after_rollback", translate) if notice.can_push else message


@lay_out.register
def _stashed(notice: notices.Stashed, translate: Catalogue) -> RenderedMessage:
    retry = (Control(translate("Halted.retry"), action, "main") for action in notice.actions[:1])
    back = (button(action, translate) for action in notice.actions[1:])
    return RenderedMessage(filled(notice, translate), controls=(*retry, *back))


@lay_out.register
def _unrecorded_merge(notice: notices.UnrecordedMerge, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, later=notice.unrecorded[:7], latest=notice.in_force[:7])
    return RenderedMessage(text, "", controls(notice, translate))


@lay_out.register
def _choose_base(notice: notices.ChooseBase, translate: Catalogue) -> RenderedMessage:
    branches = tuple(map(Control, notice.branches, notice.actions))
    buttons = (*branches, *(button(one, translate) for one in notice.actions[len(branches) :]))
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


def finding_lines(findings: Iterable[Finding], translate: Catalogue) -> str:
    return "\n".join(translate(f"finding.{found.why}", detail=found.detail) for found in findings)
