"""Renders the notices of the rules feature."""

from __future__ import annotations

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import File, RenderedMessage, controls, filled, lay_out
from router.features.rules import notices

MOST_ROWS = 40  # a longer list also comes as a file


@lay_out.register
def _news(notice: notices.RuleNews, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(
        filled(notice, translate, id=notice.rule.id, rule=described(notice.rule, translate))
    )


@lay_out.register
def _offered(notice: notices.RuleOffered, translate: Catalogue) -> RenderedMessage:
    key = "conflict" if notice.conflict else "alone"
    old = described(notice.conflict, translate) if notice.conflict else ""
    opening = "contradiction" if notice.contradicts else key
    text = translate(f"RuleOffered.{opening}", new=described(notice.rule, translate), old=old)
    footer = translate(f"RuleOffered.{notice.choice or f'hint_{key}'}", id=notice.rule.id)
    return RenderedMessage(text, footer, controls(notice, translate))


@lay_out.register
def _hit(notice: notices.RuleHit, translate: Catalogue) -> RenderedMessage:
    footer = translate(f"RuleHit.{notice.judged}") if notice.judged else ""
    if notice.block and notice.judged != "right":
        footer = "\n".join(filter(None, (footer, translate("RuleHit.hint"))))
    return RenderedMessage(
        filled(notice, translate, tool_call=markdown.clip(notice.tool_call, 200)),
        footer,
        controls(notice, translate),
    )


@lay_out.register
def _list(notice: notices.RuleList, translate: Catalogue) -> RenderedMessage:
    rows = [
        translate(
            "rule.row",
            id=rule.id,
            level=_level(rule, translate),
            text=rule.text,
            flags=_flags(rule, translate),
        )
        + ("" if notice.why == "rules" else _draft_pattern(rule, translate))
        for rule in notice.rules
    ]
    files = (File("rules.md", "\n".join(rows).encode()),) if len(rows) > MOST_ROWS else ()
    first = notice.rules[0].id if notice.rules else ""
    return RenderedMessage(
        filled(notice, translate, rows="\n".join(rows[:MOST_ROWS]), count=len(rows), first=first),
        controls=controls(notice, translate),
        files=files,
    )


@lay_out.register
def _broken(notice: notices.RulesBroken, translate: Catalogue) -> RenderedMessage:
    rows = (translate("rule.broken", **vars(file)) for file in notice.files[:MOST_ROWS])
    return RenderedMessage(
        filled(notice, translate, rows="\n".join(rows), more=max(0, len(notice.files) - MOST_ROWS))
    )


@lay_out.register
def _left_out(notice: notices.RulesLeftOut, translate: Catalogue) -> RenderedMessage:
    is_long = len(notice.names) > MOST_ROWS
    files = (File("rules.md", "\n".join(notice.names).encode()),) if is_long else ()
    return RenderedMessage(filled(notice, translate, names=notice.names[:MOST_ROWS]), files=files)


def described(rule: notices.RuleView, translate: Catalogue) -> str:
    """A rule in full: its text, level, scope and what it matches."""
    return translate(
        "rule.whole",
        **vars(rule)
        | {
            "level": _level(rule, translate),
            "scope": rule.project or translate("rule.everywhere"),
            "paths": " ".join(map(markdown.code, rule.paths)),
            "how": _how(rule, translate),
            "flags": _flags(rule, translate),
        },
    )


def _how(rule: notices.RuleView, translate: Catalogue) -> str:
    """A note on how the rule is enforced. Empty for a ban that is simply matched."""
    if rule.level == "meta":
        return ""
    if rule.is_advisory:
        return translate("rule.idle_note" if rule.level == "monitor" else "rule.advisory_note")
    if rule.level != "monitor" and _is_only_about_reply(rule):
        return translate(f"rule.reply_{rule.level}_note")
    return "" if rule.kind == "ban" else translate("rule.at_end_note")


def _is_only_about_reply(rule: notices.RuleView) -> bool:
    return bool(rule.reply) and not (rule.match or rule.paths or rule.require)


def _level(rule: notices.RuleView, translate: Catalogue) -> str:
    level = translate(f"rule.{_effect(rule)}")
    return f"{level} 📌" if rule.pinned else level


def _effect(rule: notices.RuleView) -> str:
    """What the rule can do at its level. Only a hard ban on an action blocks."""
    if rule.level not in ("soft", "hard"):
        return rule.level
    if rule.is_advisory:
        return "advisory"
    if _is_only_about_reply(rule):
        return f"reply_{rule.level}"
    if rule.level == "soft" or rule.kind == "ban":
        return rule.level
    return "hard_at_end" if rule.require or rule.reply else "hard_once"


def _draft_pattern(rule: notices.RuleView, translate: Catalogue) -> str:
    return f"\n  {translate('rule.draft_pattern', match=rule.match)}" if rule.match else ""


def _flags(rule: notices.RuleView, translate: Catalogue) -> str:
    return " ".join(translate(f"flag.{flag}") for flag in rule.flags)
