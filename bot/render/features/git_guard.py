"""The layouts of the notices about refs that a run has moved."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from relay.repo import MovedRef
from router.features.git_guard.notices import RefsMoved, RefsPutBack

MAX_ROWS = 10
_KINDS = {"refs/heads/": "branch", "refs/tags/": "tag", "refs/remotes/": "remote"}


@lay_out.register
def _moved(notice: RefsMoved, translate: Catalogue) -> RenderedMessage:
    rows = [
        translate(
            f"moved_ref.{_how(move)}",
            ref=_name(move, translate),
            old=move.old[:7],
            new=move.new[:7],
        )
        for move in notice.moves
    ]
    text = filled(notice, translate, rows="\n".join(rows[:MAX_ROWS]), more=len(rows[MAX_ROWS:]))
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _put_back(notice: RefsPutBack, translate: Catalogue) -> RenderedMessage:
    rows = []
    for one in sorted(notice.results, key=lambda one: one.result == "done"):  # failures first
        result: str = "gone" if one.result == "changed" and not one.now else one.result
        result = "removed" if result == "done" and not one.move.old else result
        fields = {"ref": _name(one.move, translate), "old": one.move.old[:7], "now": one.now}
        rows.append(translate(f"put_back.{result}", **fields))
    text = filled(notice, translate, rows="\n".join(rows[:MAX_ROWS]), more=len(rows[MAX_ROWS:]))
    return RenderedMessage(text or translate("RefsNote.none"))


def _how(move: MovedRef) -> str:
    if not move.old:
        return "left"
    return "moved" if move.new else "deleted"


def _name(move: MovedRef, translate: Catalogue) -> str:
    if move.ref == "refs/stash":
        return translate("ref_kind.stash", name=move.label[:80])
    prefix = next((prefix for prefix in _KINDS if move.ref.startswith(prefix)), "")
    return translate(f"ref_kind.{_KINDS.get(prefix, 'other')}", name=move.ref.removeprefix(prefix))
