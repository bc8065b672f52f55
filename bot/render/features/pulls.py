"""The layouts of a pull request's status and of its comments."""

from __future__ import annotations

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import Control, RenderedMessage, Tone, controls, filled, lay_out
from relay.forges.base import CheckState, PullComment
from router.api import Action
from router.features.delivery.pulls.notices import (
    SHORT,
    PullClosed,
    PullCommented,
    PullLeftOpen,
    PullStatus,
)

MAX_CHECKS = 6
MAX_DETAIL = 500  # characters of a finding, so that the status stays one post
_WORST_FIRST = (CheckState.FAILED, CheckState.CANCELLED, CheckState.PENDING, CheckState.PASSED)
_TONES: dict[str, Tone] = {"pull_merge": "main", "pull_fix": "main", "pull_close": "danger"}


def headline(pull: PullStatus, name: str, translate: Catalogue) -> str:
    """Where it stands, its link, what is wrong, and its checks."""
    checks = sorted(pull.checks, key=lambda check: _WORST_FIRST.index(check.state))
    findings = (
        translate(f"finding.{found.why}", detail=markdown.clip(found.detail, MAX_DETAIL))
        for found in pull.findings
    )
    return translate(
        "pull.status",
        name=name,
        phase=translate(f"pull.phase.{pull.phase}", branch=pull.branch, base=pull.base),
        reverts=translate("pull.reverts", number=pull.reverts),
        link=link(pull, translate),
        findings="\n".join(findings),
        checks="\n".join(
            translate(f"pull.check.{check.state}", name=check.name) for check in checks[:MAX_CHECKS]
        ),
        more=max(0, len(checks) - MAX_CHECKS),
    )


def link(pull: PullStatus, translate: Catalogue) -> str:
    if not pull.number:
        return ""
    return translate(
        "pull.link", number=pull.number, commit=pull.commit[:SHORT], url=_url(pull.url)
    )


def with_buttons(text: str, pull: PullStatus, translate: Catalogue) -> RenderedMessage:
    typed = (f"!pr {action.verb.removeprefix('pull_')}" for action in pull.actions)
    hint = translate("offer.typed", typed=" / ".join(map(markdown.code, typed)))
    return RenderedMessage(text, hint, tuple(_button(one, translate) for one in pull.actions))


def _button(action: Action, translate: Catalogue) -> Control:
    return Control(translate(f"button.{action.verb}"), action, _TONES.get(action.verb, "plain"))


def _url(url: str) -> str:
    """A link with no preview. What is not a plain address is shown as code."""
    is_plain = url.startswith(("http://", "https://")) and not any(c in url for c in " <>\n`")
    return f"<{url}>" if is_plain else markdown.code(url) if url else ""


@lay_out.register
def _closed(notice: PullClosed, translate: Catalogue) -> RenderedMessage:
    again = Control(translate(f"PullClosed.button.{notice.why}"), notice.actions[0])
    return RenderedMessage(filled(notice, translate, url=_url(notice.url)), "", (again,))


@lay_out.register
def _left_open(notice: PullLeftOpen, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, url=_url(notice.url))
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _commented(notice: PullCommented, translate: Catalogue) -> RenderedMessage:
    comments = "\n".join(_comment(comment, translate) for comment in notice.comments)
    return RenderedMessage(
        filled(notice, translate, comments=comments),
        translate("pull.comments_hint") if notice.actions else "",
        controls(notice, translate),
    )


def _comment(comment: PullComment, translate: Catalogue) -> str:
    return translate(
        "pull.changes_requested" if comment.requests_changes else "pull.comment",
        author=comment.author,
        where=f"{comment.path}:{comment.line}" if comment.line else comment.path,
        text=comment.text,
    )
