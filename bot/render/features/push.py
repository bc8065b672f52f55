"""The layouts of a push: the commits that it will publish, and why it was refused."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import Control, File, RenderedMessage, button, controls, filled, lay_out
from relay.repo import MAX_SCANNED_FILE_MB, Outgoing, SecretPlace
from router.api import Action
from router.features.push.notices import PushListed, PushRefused

# The message must stay one post, since only the last can be edited. A file has the rest.
MOST_COMMITS, MOST_FILES, MAX_NAME = 8, 3, 60


@lay_out.register
def _listed(notice: PushListed, translate: Catalogue) -> RenderedMessage:
    outgoing = notice.outgoing
    target = f"{outgoing.push.remote}/{outgoing.push.branch}"
    parts = [
        filled(notice, translate, target=target, count=outgoing.count),
        _commits(outgoing, translate),
    ]
    if notice.why == "pushed" and outgoing.push.base:
        parts.append(translate("push.open_pull", base=outgoing.push.base))
    if not notice.actions:
        return RenderedMessage("\n".join(parts))
    confirm, cancel = controls(notice, translate)
    is_risky = outgoing.ci_files or outgoing.suspects
    return RenderedMessage(
        "\n".join(filter(None, (*parts, *_warnings(outgoing, translate)))),
        translate("push.hint"),
        (replace(confirm, tone="danger" if is_risky else "main"), cancel),
        _whole_list(outgoing),
    )


def _commits(outgoing: Outgoing, translate: Catalogue) -> str:
    shown = outgoing.commits[:MOST_COMMITS]
    lines = [
        translate("push.commit", id=one.id[:7], subject=markdown.clip(one.subject, MAX_NAME))
        for one in shown
    ]
    return _with_rest(lines, outgoing.count, translate)


def _warnings(outgoing: Outgoing, translate: Catalogue) -> tuple[str, ...]:
    names = [f"- {markdown.code(_short(name))}" for name in outgoing.ci_files[:MOST_FILES]]
    ci_files = _with_rest(names, len(outgoing.ci_files), translate)
    suspects = _places(outgoing.suspects, MOST_FILES, translate)
    return (
        "" if outgoing.tip else translate("push.new_branch"),
        ci_files and translate("push.ci_files", files=ci_files),
        suspects and translate("push.suspects", places=suspects),
        translate("push.skips_hook") if outgoing.skips_hook else "",
    )


def _whole_list(outgoing: Outgoing) -> tuple[File, ...]:
    most_files = max(len(outgoing.ci_files), len(outgoing.suspects))
    if outgoing.count <= MOST_COMMITS and most_files <= MOST_FILES:
        return ()
    lines = (
        *(f"{one.id[:7]} {one.subject}" for one in outgoing.commits),
        *(f"CI: {name}" for name in outgoing.ci_files),
        *(f"? {place.commit[:7]} {place.path}" for place in outgoing.suspects),
    )
    return (File("push.txt", "\n".join(lines).encode()),)


@lay_out.register
def _refused(notice: PushRefused, translate: Catalogue) -> RenderedMessage:
    places = _places(notice.secrets, MOST_COMMITS, translate)
    buttons = tuple(
        Control(translate("push.sync"), action)
        if action == Action.for_command("sync")
        else button(action, translate)
        for action in notice.actions
    )
    hint = translate("push.refused_hint") if buttons else ""
    return RenderedMessage(filled(notice, translate, places=places), hint, buttons)


def _places(places: Sequence[SecretPlace], most: int, translate: Catalogue) -> str:
    lines = [
        translate(
            f"push.place.{place.kind}",
            commit=place.commit[:7],
            path=_short(place.path) or "/",
            size=MAX_SCANNED_FILE_MB,
        )
        for place in places[:most]
    ]
    return _with_rest(lines, len(places), translate)


def _with_rest(lines: Sequence[str], count: int, translate: Catalogue) -> str:
    more = translate("push.more", more=max(0, count - len(lines)))
    return "\n".join(filter(None, (*lines, more)))


def _short(path: str) -> str:
    return path if len(path) <= MAX_NAME else f"…{path[-MAX_NAME:]}"
