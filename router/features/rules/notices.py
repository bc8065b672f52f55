"""The notices of the rules feature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from relay.stored_names import stored_as
from router.api import Action, Notice
from router.features.rules import levels
from router.features.rules.rule import Level, Rule


@dataclass(frozen=True)
class RuleView:
    """A rule or a draft, as the user is shown it."""

    id: str
    text: str
    kind: str
    level: Level
    is_advisory: bool
    project: str = ""
    match: str = ""
    paths: tuple[str, ...] = ()
    require: str = ""
    fix: str = ""
    pinned: bool = False
    hits: int = 0
    false_alarms: int = 0
    expires_at: float = 0
    flags: tuple[levels.Flag, ...] = ()
    reply: str = ""

    @classmethod
    def of(cls, rule: Rule, now: float, name: str = "") -> RuleView:
        front_matter = rule.front_matter
        return cls(
            id=name or rule.id,
            text=rule.text or rule.title,
            kind=rule.kind,
            level="meta" if rule.has_expired(now) else rule.level_in(),
            is_advisory=rule.is_advisory,
            project=front_matter.project,
            match=front_matter.match,
            paths=rule.paths,
            require=front_matter.require,
            fix=front_matter.correction_template,
            pinned=front_matter.pinned,
            hits=front_matter.hit_count,
            false_alarms=front_matter.false_positives,
            expires_at=front_matter.expires_at,
            flags=levels.flags(rule, now),
            reply=rule.reply,
        )


@dataclass(frozen=True)
class BrokenFile:
    file: str
    detail: str


class RuleNote(Notice, tag="RuleNote"):
    why: Literal[
        "unknown",
        "bad",
        "bad_flag",
        "no_text",
        "none",
        "no_drafts",
        "removed",
        "dropped",
        "unmergeable",
        "no_hit",
        "noted",
        "allowed_once",
        "false_alarm",
        "no_attachment",
        "bad_archive",
        "no_rules_inside",
        "nothing_found",
        "more_to_scan",
        "contradicts",
    ]
    detail: str = ""


class RuleNews(Notice, tag="RuleNews"):
    why: Literal[
        "shown",
        "added",
        "changed",
        "solidified",
        "lowered",
        "marked",
        "restored",
        "raised",
        "raised_here",
    ]
    rule: RuleView


class RuleList(Notice, tag="RuleList"):
    why: Literal["rules", "drafts", "scan"]
    rules: tuple[RuleView, ...]
    drafts: int = 0

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("rule_drafts", 0),) if self.why == "rules" and self.drafts else ()


class RuleOffered(Notice, tag="RuleOffered"):
    draft: int
    rule: RuleView
    conflict: RuleView | None
    choice: levels.Choice | None = None  # once it is made
    contradicts: bool = False  # whether the two cannot both be met

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("keep", "replace", "merge", "both") if self.conflict else ("adopt", "drop")
        return tuple(Action(f"rule_{verb}", self.draft) for verb in verbs if not self.choice)


class RuleHit(Notice, tag="RuleHit"):
    why: Literal["hard", "soft", "monitor", "unmet", "reply_hard", "reply_soft"]
    hit: int
    rule: str
    text: str
    tool_call: Annotated[str, stored_as("deed")]
    judged: Literal["", "veto", "right"] = ""
    block: int = 0  # while the user can let its call through

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("rule_veto", "rule_right") if self.hit and not self.judged else ()
        can_allow = self.block and self.judged != "right"
        allow = (Action("rule_allow", self.block),) if can_allow else ()
        return (*allow, *(Action(verb, self.hit) for verb in verbs))


class RulesBroken(Notice, tag="RulesBroken"):
    files: tuple[BrokenFile, ...]

    @classmethod
    def of(cls, details: dict[str, str]) -> RulesBroken:
        return cls(tuple(BrokenFile(file, detail) for file, detail in details.items()))


class FileNotScanned(Notice, tag="FileNotScanned"):
    why: Literal["not_utf8", "too_large", "unreadable", "away"]
    file: str


class RulesImported(Notice, tag="RulesImported"):
    added: int
    advisory: int
    same: int
    conflicts: int
    checklists: int


class RulesLeftOut(Notice, tag="RulesLeftOut"):
    """Advisory rules for which the system prompt has no room."""

    count: int
    names: tuple[str, ...]


class PluginsIdle(Notice, tag="PluginsIdle"):
    names: tuple[str, ...]
    command: str = "claude plugin enable"
