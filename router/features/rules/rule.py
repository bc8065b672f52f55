"""Parses and writes one rule: a Markdown file with front matter. Unknown fields are preserved."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from router.api import one_of, similarity
from router.features.rules import patterns
from router.features.rules.canon_fields import CanonFields

MAX_FILE = 64 * 1024
Level = Literal["meta", "monitor", "soft", "hard"]
LEVELS: tuple[Level, ...] = get_args(Level)
KINDS = ("ban", "gap", "lazy")

# The opening dashes may run straight into the first key.
_FILE = re.compile(r"\s*---[ \t]*\n?(.*?)^---[ \t]*$\n?(.*)", re.S | re.M)
_STRAY_FIELD = re.compile(r"^(level|match|paths|require|reply):", re.M)
_HEADING = re.compile(r"\s*#+[ \t]+(.*)")


class BrokenRuleError(ValueError):
    """A rule is invalid. The message says why, and is shown to the user."""


def _valid_pattern(text: str) -> str:
    if "\b" in text:  # what YAML makes of \b between double quotes
        raise ValueError("put the pattern in single quotes, where a backslash stays as it is")
    if pattern := text.strip("\n"):  # a block scalar ends in a newline
        patterns.compiled(pattern)
    return pattern


def _parse_date(value: object) -> float:
    try:
        when = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"write a date such as 2026-12-31, not {value}") from None
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp()


def _parse_date_or_zero(value: object) -> float:
    try:
        return _parse_date(value)
    except ValueError:  # such as "never", or a template's placeholder
        return 0


def _valid_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(g for g in map(str.strip, globs) if g and patterns.compiled(patterns.glob(g)))


Pattern = Annotated[str, AfterValidator(_valid_pattern)]
Globs = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda v: v.splitlines() if isinstance(v, str) else v),
    AfterValidator(_valid_globs),
]
LenientDate = Annotated[float, BeforeValidator(_parse_date_or_zero)]


class FrontMatter(BaseModel):
    """The front matter's fields that the router uses, validated."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: Annotated[str, BeforeValidator(str)] = ""  # YAML may have read it as a date
    level: Annotated[Level, one_of(Level)] = "soft"
    project: str = ""  # empty for every project
    match: Pattern = ""
    paths: Globs = ()
    require: Pattern = ""  # for a gap or lazy rule: the action that must follow
    reply: Pattern = ""  # what the agent must not say in its answer
    correction_template: str = ""
    pinned: bool = False
    superseded: bool | str = False
    marked_for_removal: bool = False
    hit_count: int = 0
    false_positives: int = 0
    date: LenientDate = 0
    last_triggered: LenientDate = 0
    expires_at: Annotated[
        float, BeforeValidator(lambda v: str(v).lower() != "never" and _parse_date(v))
    ] = 0
    lowered_from: Annotated[Level, one_of(Level)] | None = None
    lowered_at: LenientDate = 0
    raised_for: str = ""  # the iteration in which it is one level higher


@dataclass(frozen=True)
class Rule:
    """One rule. `folder` is its type: ban (never do), gap (missed step) or lazy (shortcut)."""

    folder: str
    fields: dict[str, Any]
    body: str
    stem: str = ""  # its file's name; empty until it has one
    is_checklist_item: bool = False  # such a rule has no file of its own
    # The front matter's YAML comments, by the field that they stand at or above.
    comments: dict[str, str] = field(default_factory=dict, compare=False)
    front_matter: FrontMatter = field(init=False, compare=False)
    canon: CanonFields = field(init=False, compare=False)

    def __post_init__(self) -> None:
        given = {str(k).lower(): v for k, v in self.fields.items() if v not in (None, "")}
        object.__setattr__(self, "canon", CanonFields.of(self.folder, given))
        given.setdefault("level", self.canon.default_level)
        try:
            object.__setattr__(self, "front_matter", FrontMatter.model_validate(given))
        except ValidationError as error:
            first = error.errors()[0]
            message = first["msg"].removeprefix("Value error, ")
            raise BrokenRuleError(f"{first['loc'][0]}: {message}") from None
        if self.folder == "ban" and self.front_matter.require:
            raise BrokenRuleError("require: only a gap or lazy rule can have it")

    @property
    def id(self) -> str:
        return self.front_matter.id or self.stem

    @property
    def kind(self) -> str:
        """How it is enforced. Canon's guard on paths acts as a ban, whatever its folder."""
        guards_paths = self.canon.protection_paths or self.canon.detector == "path_write"
        return "ban" if guards_paths and not self.require else self.folder

    @cached_property
    def text(self) -> str:
        """What it says: the body, after the heading unless that only repeats how it begins."""
        found = _HEADING.match(self.body)
        heading, rest = (found[1].strip(), self.body[found.end() :]) if found else ("", self.body)
        whole = rest if rest.strip().startswith(heading) else f"{heading}\n{rest.strip()}"
        return whole.strip() or self.front_matter.correction_template.strip()

    @property
    def title(self) -> str:
        heading = _HEADING.match(self.body)
        return (heading[1] if heading else self.text.partition("\n")[0][:60]).strip() or self.id

    @property
    def background(self) -> str:
        """The body of a Canon rule, where the heading and the correction are the instruction."""
        is_canons = self.canon.keywords or self.canon.detector
        heading, _, body = self.text.partition("\n")
        is_told_without = self.front_matter.correction_template and heading == self.title
        return body if is_canons and is_told_without else ""

    @property
    def instruction(self) -> str:
        return self.title if self.background else self.text

    @property
    def paths(self) -> tuple[str, ...]:
        """Its globs and Canon's path patterns, as they are written."""
        return (*self.front_matter.paths, *self.canon.protection_paths)

    @property
    def require(self) -> str:
        return self.front_matter.require

    @property
    def reply(self) -> str:
        # In Canon, the keywords of a soft rule never send an answer back.
        keywords = self.canon.reply if self.front_matter.level != "soft" else ""
        return self.front_matter.reply or keywords

    @cached_property
    def matcher(self) -> tuple[str, frozenset[str], str, str]:
        return self.front_matter.match, frozenset(self.paths), self.require, self.reply

    @property
    def is_advisory(self) -> bool:
        """Whether it has nothing to match, and so can only be stated in the system prompt."""
        return not (any(self.matcher) or self.is_checklist_item)

    @cached_property
    def pairs(self) -> frozenset[str]:
        """The text's character pairs, for measuring how similar two rules are."""
        return similarity.bigrams(self.text)

    def level_in(self, iteration: str = "") -> Level:
        """The level in effect, which is one higher in the iteration that it was raised for."""
        level = self.front_matter.level
        if level == "meta" or self.front_matter.superseded:
            return "meta"
        if not self.text:  # there is nothing to tell the agent
            return "monitor"
        return (
            next_level(level) if iteration and iteration == self.front_matter.raised_for else level
        )

    def has_expired(self, now: float) -> bool:
        return 0 < self.front_matter.expires_at <= now

    def covers(self, project: str) -> bool:
        return self.front_matter.project in ("", project)

    def with_fields(self, **changes: object) -> Rule:
        """A copy with these front matter fields changed. None removes a field."""
        own = {
            str(k).lower() if str(k).lower() in changes else k: v for k, v in self.fields.items()
        }
        kept = {k: v for k, v in (own | changes).items() if changes.get(k, 0) is not None}
        return replace(self, fields=kept)

    def to_markdown(self) -> str:
        from router.features.rules import yaml_text

        left = dict(self.comments)
        front_matter = [
            left.pop(str(name), "") + yaml_text.dump({name: value})
            for name, value in self.fields.items()
        ]
        return "".join(["---\n", *front_matter, *left.values(), "---\n", self.body])


def next_level(level: Level) -> Level:
    return LEVELS[min(LEVELS.index(level) + 1, len(LEVELS) - 1)]


def body_for(text: str) -> str:
    first_line = text.strip().partition("\n")[0]
    return f"\n# {first_line[:40]}\n\n{text.strip()}\n"


def iso_time(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).isoformat(timespec="seconds")


def parse(folder: str, stem: str, data: bytes) -> Rule:
    from router.features.rules import yaml_text

    text = decode(data)
    if found := _FILE.fullmatch(text):
        fields = parse_yaml(found[1])
        return Rule(folder, fields, found[2], stem, comments=yaml_text.comments(found[1]))
    if text.lstrip().startswith("---"):
        raise BrokenRuleError("the front matter has no closing `---` line")
    if _STRAY_FIELD.search(text):
        raise BrokenRuleError("the front matter must come first, between two `---` lines")
    return Rule(folder, {}, text, stem)


def decode(data: bytes) -> str:
    if len(data) > MAX_FILE:
        raise BrokenRuleError(f"it is over {MAX_FILE // 1024} KB")
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BrokenRuleError("it is not UTF-8; save it as UTF-8") from None


def parse_yaml(text: str) -> dict[str, Any]:
    from router.features.rules import yaml_text

    try:
        return yaml_text.load(text)
    except ValueError as error:
        raise BrokenRuleError(str(error)) from None
