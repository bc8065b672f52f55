"""The layouts of rules and drafts."""

from __future__ import annotations

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.pages import File, Page, controls, filled, lay_out
from router.features.rules import notices

MOST_ROWS = 40  # a longer list also comes as a file


@lay_out.register
def _news(notice: notices.RuleNews, say: Catalogue) -> Page:
    return Page(filled(notice, say, id=notice.rule.id, rule=described(notice.rule, say)))


@lay_out.register
def _offered(notice: notices.RuleOffered, say: Catalogue) -> Page:
    key = "conflict" if notice.conflict else "alone"
    old = described(notice.conflict, say) if notice.conflict else ""
    text = say(f"RuleOffered.{key}", new=described(notice.rule, say), old=old)
    footer = say(f"RuleOffered.{notice.choice or f'hint_{key}'}", id=notice.rule.id)
    return Page(text, footer, controls(notice, say))


@lay_out.register
def _hit(notice: notices.RuleHit, say: Catalogue) -> Page:
    footer = say(f"RuleHit.{notice.judged}") if notice.judged else ""
    return Page(
        filled(notice, say, deed=markdown.clip(notice.deed, 200)), footer, controls(notice, say)
    )


@lay_out.register
def _list(notice: notices.RuleList, say: Catalogue) -> Page:
    rows = [
        say(
            "rule.row", id=rule.id, level=_level(rule, say), text=rule.text, flags=_flags(rule, say)
        )
        for rule in notice.rules
    ]
    files = (File("rules.md", "\n".join(rows).encode()),) if len(rows) > MOST_ROWS else ()
    first = notice.rules[0].id if notice.rules else ""
    return Page(
        filled(notice, say, rows="\n".join(rows[:MOST_ROWS]), count=len(rows), first=first),
        files=files,
    )


@lay_out.register
def _broken(notice: notices.RulesBroken, say: Catalogue) -> Page:
    rows = (say("rule.broken", **vars(file)) for file in notice.files[:MOST_ROWS])
    return Page(
        filled(notice, say, rows="\n".join(rows), more=max(0, len(notice.files) - MOST_ROWS))
    )


def described(rule: notices.Shown, say: Catalogue) -> str:
    return say(
        "rule.whole",
        **vars(rule)
        | {
            "level": _level(rule, say),
            "scope": rule.project or say("rule.everywhere"),
            "paths": " ".join(map(markdown.code, rule.paths)),
            "how": _how(rule, say),
            "flags": _flags(rule, say),
        },
    )


def _how(rule: notices.Shown, say: Catalogue) -> str:
    if rule.level == "meta":
        return ""
    if rule.is_advisory:
        return say("rule.idle_note" if rule.level == "monitor" else "rule.advisory_note")
    return "" if rule.kind == "ban" else say("rule.at_end_note")


def _level(rule: notices.Shown, say: Catalogue) -> str:
    is_advisory = rule.is_advisory and rule.level in ("soft", "hard")
    return say(f"rule.{'advisory' if is_advisory else rule.level}") + " 📌" * rule.pinned


def _flags(rule: notices.Shown, say: Catalogue) -> str:
    return " ".join(say(f"flag.{flag}") for flag in rule.flags)
