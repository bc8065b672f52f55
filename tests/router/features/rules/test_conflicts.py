import random

import pytest

from bot.render.catalogue import Catalogue
from bot.render.messages import lay_out
from router.api import Settings, similarity
from router.features.rules.analysis import conflicts
from router.features.rules.drafts import new_rule
from router.features.rules.notices import RuleNote, RuleOffered


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("ban", "step", "is_conflict"),
    [
        ("never `pytest`", "pytest", True),
        ("never `pytest`", r"'pytest\s+-q'", True),
        ("never `ruff --fix`", "'ruff --fix'", True),
        ("--match (?i)PY(test|lint) no checks", "pytest|pylint", True),
        ("--match py[a-z]+ no checks", "py[a-z]+", True),
        ("--path NEWS.md leave it", r"NEWS\.md", True),
        ("never `pytest -x`", "pytest", False),
        ("never `pytest`", "pytest|tox", False),
        ("--match ^pytest go through uv", "pytest", False),
        ("--match pytest --path src/ no test code", "pytest", False),
        ("--monitor never `pytest`", "pytest", False),
    ],
)
async def test_rules_that_cannot_both_be_met_get_the_card(rules, ban, step, is_conflict, order):
    for typed in [ban, f"--require {step} check your work"][::order]:
        notice = await rules.say(f"!remember --hard {typed}")
    assert isinstance(notice, RuleOffered) == is_conflict
    assert not is_conflict or (notice.contradicts and len(notice.actions) == 4)


async def test_an_edit_that_makes_two_rules_contradict_is_warned_of(rules):
    await rules.say("!monitor never `pytest`")
    await rules.say("!remember --require pytest check your work")
    await rules.say("!rules r1 hard")
    assert rules.thread.last(RuleNote) == RuleNote("contradicts", "r2")


async def test_a_scanned_ban_shows_its_pattern_and_meets_the_card_when_adopted(rules):
    await rules.say("!remember --require pytest check your work")
    rules.files["CLAUDE.md"] = "Never run `pytest`."
    assert (
        r"`\bpytest\b`"
        in lay_out(await rules.say("!scan"), Catalogue(Settings(language="zh"))).text
    )
    card = await rules.say("!rules d2 adopt")
    assert "cannot both be met" in lay_out(card, Catalogue(Settings(language="en"))).text


async def test_a_merge_keeps_both_fixes(rules):
    await rules.say("!remember --fix 'use pnpm' never `npm`")
    await rules.say("!remember --fix 'or use bun' 别用 `npm`")
    assert (await rules.say("!rules d2 merge")).rule.fix == "use pnpm\nor use bun"


async def test_two_required_steps_are_not_merged_into_a_choice(rules):
    await rules.say("!remember --require pytest check your work")
    await rules.say("!remember --require mypy check your work!")
    assert (await rules.say("!rules d2 merge")).why == "unmergeable"


def test_the_index_finds_the_same_rules_as_comparing_every_pair():
    letters = random.Random(1)
    texts = ["".join(letters.choices("abcd", k=letters.randint(1, 20))) for _ in range(150)]
    library = [new_rule("ban", text, 0) for text in texts]
    index = conflicts.Index(library, lambda _: True)
    for new in library:
        alike = [r for r in library if similarity.score(r.pairs, new.pairs) >= conflicts.SIMILAR]
        assert list(index.alike(new)) == alike


def test_the_index_finds_the_same_contradictions_as_comparing_every_pair():
    matches = (
        r"npm|yarn (npm|yarn)\sci np?m\b n[]|p]m x*npm npx{0,2}m \x6epm (?i)NPM [[:alpha:]|]pm"
    )
    bans = [new_rule("ban", "no", 0, match=match) for match in matches.split()]
    bans += [new_rule("ban", "no", 0, paths=paths) for paths in (["a/*", "*.lock"], ["{uv,x}.*"])]
    required = ("npm ci", "yarn ci", "nm", r"uv\.lock", "npm|yarn", r"(npm|yarn)\sci", "make")
    steps = [new_rule("gap", "do", 0, require=require) for require in required]
    index = conflicts.Index([*bans, *steps], lambda _: True)
    for new in [*bans, *steps]:
        expected = {id(old) for old in [*bans, *steps] if conflicts.contradict(old, new)}
        assert set(map(id, index.contradicting(new))) == expected
        assert expected or new.require == "make"
