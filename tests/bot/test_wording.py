"""The catalogues: both languages say everything, and users' text stays text."""

import dataclasses
import re
import typing
from pathlib import Path
from string import Formatter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.features import features
from bot.render import markdown
from bot.render.catalogue import Catalogue, templates
from bot.render.renderer import Renderer
from bot.surfaces.discord.surface import MARKUP
from relay.masking import Mask
from relay.runs import Approval, Clarification, Gauges, Option, Todo, Usage
from router.commands.help import TOPICS, HelpTopic
from router.features.delivery.notices import Offer
from router.features.gates.changes import Finding
from router.features.memory import history
from router.features.memory.embedded import Weekly
from router.features.memory.governor.suggestions import suggest_edits
from router.features.memory.notices import HistoryRecord, Reflected
from router.features.proposals.notices import ProposalList, Proposed
from router.features.rules.notices import RuleList, RuleView
from router.features.spec import steps
from router.features.spec.notices import SpecGate, SpecStep
from router.model import notices
from router.model.agenda import AgendaRow
from router.model.settings import Settings
from router.model.verdicts import Verdict

LANGUAGES = ("zh", "en")
COMMANDS = [command for feature in features(Settings()) for command in feature.commands]
NEVER_SHOWN = (notices.OpenThread, notices.ArchiveThread, notices.RemoveMessage, Offer)
FINDINGS = [key.removeprefix("finding.") for key in templates("en") if key.startswith("finding.")]
NAMES = st.sampled_from([command.name for command in COMMANDS])
STATES = st.sampled_from(["queued", "running", "waiting", "parked", "held"])
PROPOSALS = st.sampled_from(
    [
        *suggest_edits(
            "MEMORY.md",
            ["shop", "be brief", "be briefer", "a", "a.", "see x"],
            {"shop": "shop"},
            ["see x"],
        )
    ]
)
# Fields whose values are keys into the catalogue, or have a form of their own.
SPECIAL = {
    "command": NAMES,
    "everyday": st.tuples(NAMES),
    "others": st.tuples(NAMES),
    (HelpTopic, "topic"): st.sampled_from(list(TOPICS)),
    (notices.IterationRow, "state"): STATES,
    (notices.Progress, "state"): STATES,
    (notices.QueueRow, "state"): STATES,
    (notices.Overview, "state"): STATES,
    "blocked_by": STATES,
    "waits": st.tuples(STATES),
    (AgendaRow, "kind"): STATES,
    (notices.ApprovalAsked, "verdict"): st.sampled_from([None, "", *typing.get_args(Verdict)]),
    (notices.Parked, "why"): st.sampled_from(["quota", "busy", "down"]),
    "verbs": st.just(("mend", "confirm")),
    (Finding, "why"): st.sampled_from(FINDINGS),
    (RuleList, "rules"): st.deferred(lambda: st.tuples(values(RuleView))),
    (HistoryRecord, "kind"): st.sampled_from([kind.tag for kind in history.KINDS]),
    (Reflected, "sections"): st.just(dict.fromkeys(Weekly.model_fields, ("a",))),
    (Proposed, "proposal"): PROPOSALS,
    (ProposalList, "proposals"): st.tuples(PROPOSALS),
    (SpecGate, "gate"): st.sampled_from(list(steps.SHOWS)),
    (SpecStep, "step"): st.sampled_from([*steps.WRITES, "implement"]),
    "base64": st.just("aGk="),
    (notices.Summary, "state"): st.sampled_from(["done", "failed", "stopped"]),
}


def values(kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        names = [field.name for field in dataclasses.fields(kind)]
        fields = {n: SPECIAL.get((kind, n), SPECIAL.get(n)) for n in names}
        return st.builds(
            kind, **{n: values(hints[n]) if s is None else s for n, s in fields.items()}
        )
    if origin is tuple:
        return st.lists(values(arguments[0]), max_size=2).map(tuple)
    if type(None) in arguments:
        return st.none() | values(arguments[0])
    if origin is typing.Literal:
        return st.sampled_from(arguments)
    plain = {
        int: st.integers(1, 99),
        float: st.floats(1, 2e9),
        str: st.text("a{}`*中", min_size=1, max_size=6),
    }
    return plain[kind] if kind in plain else st.from_type(kind)


def renderer(language="zh", secrets=()):
    return Renderer(Catalogue(Settings(language=language, timezone="UTC"), MARKUP), Mask(secrets))


def test_both_languages_have_the_same_templates_with_the_same_fields():
    def fields(language):
        return {
            key: {(name, spec) for _, name, spec, _ in Formatter().parse(text) if name}
            for key, text in templates(language).items()
            if not re.fullmatch(r"command\.\w+\.topic", key)  # only the English entry has it
        }

    assert fields("zh") == fields("en")


@pytest.mark.parametrize("kind", [k for k in notices.BY_TAG.values() if k not in NEVER_SHOWN])
@settings(max_examples=10, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_every_notice_can_be_shown_in_both_languages(kind, data):
    notice = data.draw(values(kind))
    whys = typing.get_args(typing.get_type_hints(kind).get("why"))
    reasons = [{"why": why} for why in whys] or [{}]
    for language in LANGUAGES:
        for reason in reasons:
            rendered = renderer(language)(dataclasses.replace(notice, **reason))
            assert rendered.text.strip() and markdown.width(rendered.footer) < 250
            assert all(control.label or control.choice is not None for control in rendered.controls)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_help_and_the_manual_show_each_command_as_it_is_typed(language):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    for command in COMMANDS:
        form = templates(language)[f"command.{command.name}.form"]
        assert form.startswith(command.words)
        assert f"`{form}`".replace("|", "\\|") in manual


def test_the_chinese_uses_one_word_for_one_thing():
    instead = {
        "后台任务": "后台作业",
        "基准分支": "基线分支",
        "远端": "远程仓库",
        "模型服务": "服务商",
        "代码托管平台": "代码平台",
        "撤销合并": "回滚",
        "工作区": "工作树",
        "审查": "评审",
        "「": "“",
    }
    texts = templates("zh").items()
    assert not [(key, instead[word]) for key, text in texts for word in instead if word in text]


def test_a_name_or_an_error_cannot_become_markup():
    rendered = renderer()(notices.Parked("quota", "*k*", "# <@1> [a](http://x)", "run", 0.5, 1))
    assert "**\\*k\\***" in rendered.text and "> \\# \\<@1> \\[a\\](http\\://x)" in rendered.text


def test_a_command_that_waits_for_approval_is_shown_whole_and_cannot_close_its_block():
    command = "echo ```; " + "x" * 5000 + "; rm -rf data"
    rendered = renderer()(notices.ApprovalAsked(1, Approval("Bash", command, "/")))
    assert rendered.text.count("```") == 2 and "; rm -rf data\n```" in rendered.text


def test_a_secret_is_masked_before_escaping_could_hide_it():
    option = Option("key_with_underscores", "uses key_with_underscores")
    asked = notices.QuestionAsked(1, 0, 1, Clarification("?", "", (option,)))
    assert "underscores" not in repr(renderer(secrets=["key_with_underscores"])(asked))


def test_a_long_to_do_list_shows_the_part_that_is_being_worked_on():
    todos = [Todo(f"step {n}", "completed" if n < 12 else "pending") for n in range(30)]
    shown = renderer("en")(notices.Progress(1, "running", 1.0, todos=tuple(todos))).text
    assert re.findall(r"step (\d+)", shown) == [str(n) for n in range(11, 19)]
    assert shown.endswith("12/30 done")


def test_a_summary_is_one_line_of_what_is_known():
    say = renderer("en")
    full = notices.Summary("done", 3725, 3, Usage(12_345, 0.4))
    facts = ["✅ Done", "1 h 2 min", "files changed so far: 3", "12.3k tokens", "about $0.40"]
    assert say(full).text == " · ".join(facts)
    assert say(notices.Summary("stopped", 0, None, Usage())).text == "⏹️ Stopped"


def test_a_summary_shows_the_gauges_that_were_reported_even_at_zero():
    usage = Usage(gauges=Gauges(0.9, 0.5, 0.5)) + Usage(gauges=Gauges(0.336, 0)) + Usage()
    shown = renderer("en")(notices.Summary("done", 1, None, usage))
    assert shown.footer == "-# context 34% full · 5-hour limit 0% used"


def test_the_classes_in_an_alert_are_in_the_users_language():
    say = Catalogue(Settings(language="zh"))
    shown = say("anomaly.writes", value=5, limit=2, detail="project ×4, secret ×1")
    assert "×4" in shown and not re.search("[a-z]", shown)
