"""Layouts for approval cards and for the grants that they lead to."""

from __future__ import annotations

from dataclasses import replace

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import Control, RenderedMessage, controls, lay_out
from relay.runs import Approval
from router.api import grant_notices, notices, offered_verdicts

MAX_COMMAND_SHOWN = 600  # characters of the command that wants a host


@lay_out.register
def _approval(notice: notices.ApprovalAsked, translate: Catalogue) -> RenderedMessage:
    asked = notice.approval
    if asked.is_plan:
        plan = markdown.readable_tables(asked.detail) or translate("ApprovalAsked.no_plan")
        text = translate("ApprovalAsked.plan", plan=plan)
    else:
        text = translate(
            f"ApprovalAsked.{'tool' if asked.kind == 'command' else asked.kind}",
            tool=asked.tool,
            description=markdown.clip(" ".join(asked.description.split()), 300),
            address=asked.detail,
            detail=asked.detail and markdown.block(asked.detail),
            command=asked.command
            and markdown.block(markdown.clip(asked.command, MAX_COMMAND_SHOWN)),
            choices="\n".join(f"-# {line}" for line in _choices(asked, translate)),
        )
    if notice.verdict is not None:
        return RenderedMessage(text, translate(f"closed.{notice.verdict or 'cancelled'}"))
    buttons = controls(notice, translate)
    if asked.is_for_network:
        buttons = tuple(_with_scope_label(button, translate) for button in buttons)
    return RenderedMessage(text, translate("ApprovalAsked.hint"), buttons)


def _choices(asked: Approval, translate: Catalogue) -> list[str]:
    """What each lasting verdict that the card offers would cover."""
    covered = " ".join(map(markdown.code, asked.prefixes or asked.rules))
    keys: list[str] = [asked.kind] if "always" in offered_verdicts(asked) else []
    if asked.is_for_network:
        keys = ["network"]
    elif asked.kind == "command":
        keys = ["command" if asked.prefixes else "exact", "all_commands"]
    return [translate(f"covers.{key}", covered=covered) for key in keys]


def _with_scope_label(button: Control, translate: Catalogue) -> Control:
    if button.action.verb not in ("allow", "always"):
        return button
    return replace(button, label=translate(f"button.{button.action.verb}_host"))


@lay_out.register
def _grants(notice: grant_notices.GrantList, translate: Catalogue) -> RenderedMessage:
    if not notice.rows:
        return RenderedMessage(translate("GrantList.none"))
    rows = "\n".join(_row(row, translate) for row in notice.rows)
    buttons = (replace(c, label=f"{c.label} {c.action.ref}") for c in controls(notice, translate))
    return RenderedMessage(translate("GrantList.some", rows=rows), controls=tuple(buttons))


@lay_out.register
def _revoked(notice: grant_notices.GrantRevoked, translate: Catalogue) -> RenderedMessage:
    # A running process has been given these, and keeps them until its turn ends.
    key = "after_turn" if notice.row.kind in ("host", "service", "rule") else "now"
    return RenderedMessage(translate(f"GrantRevoked.{key}", row=_row(notice.row, translate)))


def _row(row: grant_notices.GrantRow, translate: Catalogue) -> str:
    what = translate(f"grant.{row.kind}", value=markdown.clip(row.value, 300))
    return translate(f"grant.{row.scope}", number=row.number, what=what)
