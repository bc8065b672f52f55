"""Decides what follows from the user's verdict on a tool call or a plan.

It does no I/O. The runner keeps the result with the task, and `hermes-router relay` in a file.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from relay import runs
from router.execution import prompts
from router.model.verdicts import Verdict, offered_verdicts


@dataclass(frozen=True)
class ApprovalDecision:
    verdict: Verdict
    prompt: runs.Prompt  # the user's words, with a note that tells the model the verdict
    planning: bool | None  # whether to be in plan mode; None leaves the mode as configured
    grant: runs.Approval | None = None  # the call that may now run once without asking


def decide(
    approval: runs.Approval, verdict: Verdict, answer: runs.Prompt, planning: bool | None
) -> ApprovalDecision:
    """Apply a verdict. `answer` is what the user wrote, and `planning` is the mode until now."""
    if verdict not in offered_verdicts(approval):
        verdict = "allow"
    prompt = replace(answer, context=(prompts.verdict_note(approval, verdict), *answer.context))
    if approval.is_plan:
        return ApprovalDecision(verdict, prompt, planning=verdict == "refuse")
    grant = None if verdict == "refuse" or approval.is_for_network else approval
    return ApprovalDecision(verdict, prompt, planning, grant)


def use_grant(grant: runs.Approval | None, wanted: runs.ApprovalWanted) -> runs.Allow | None:
    """The reply that allows this call, if it is the granted one. The caller drops the grant."""
    return runs.Allow(wanted.id) if grant and grant.covers(wanted.approval) else None


def reply(wanted: runs.ApprovalWanted, verdict: Verdict | None, prompt: runs.Prompt) -> runs.Reply:
    """The reply to a process that is still waiting for the verdict."""
    if verdict == "refuse":
        return runs.Refuse(wanted.id, "\n\n".join(filter(None, (prompt.text, *prompt.context))))
    # The agent matches a tool's rules itself. Every other grant is matched by the router.
    return runs.Allow(wanted.id, always=verdict == "always" and bool(wanted.approval.rules))


def permission_mode(configured: runs.Mode, planning: bool | None) -> runs.Mode:
    """The mode of the next run: the configured one, unless plan mode has begun or ended."""
    if planning:
        return runs.Mode.PLAN
    return runs.Mode.EDIT if configured == runs.Mode.PLAN and planning is False else configured
