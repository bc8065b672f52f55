"""What both backends must do, and then what only Hindsight can get wrong."""

import json
import re

import pytest

from relay import runs
from router.features.memory.feature import SetupError, feature
from router.features.memory.files import MemoryFiles
from router.features.memory.hindsight.client import HindsightServer
from router.features.memory.hindsight.mirror import Mirror
from router.features.memory.notices import Found, MemoryNote, ModelList, Reflected
from router.model.settings import Settings
from tests import hindsight
from tests.rig.loopback import until
from tests.router.harness import DAY, ChatPlace

STORAGE = "We keep orders in Postgres, because the warehouse needs transactions"
COLOURS = "Paint the checkout button green"
WHY = "why Postgres for orders"
SECRET = "hunter2-hunter2"
WEEK = {"done": ["Storage"], "decisions": [], "open": [], "risks": []}
on_hindsight = pytest.mark.hindsight
on_both = pytest.mark.parametrize(
    "memory", ["embedded", pytest.param("hindsight", marks=on_hindsight)], indirect=True
)


class BackendHarness:
    """The router with memory, and the model that answers for whichever backend it has."""

    def __init__(self, harness):
        self.harness, self.model = harness, None
        self.answers = []  # `CITE` in one becomes the first record that the model was shown
        self.shown = []  # for each answer, all that the model was shown
        harness.host.unscripted = lambda spec: [runs.Answered(self._run(spec))]

    async def start(self, url="", key_env="", bank=""):
        harness, state = self.harness, self.harness.database.parent
        memory = {"hindsight_url": url, "hindsight_key_env": key_env, "hindsight_bank": bank}
        harness.settings |= {"state_dir": state, "memory": memory}
        settings = Settings.model_validate(harness.settings)
        harness.features = [
            feature(settings, MemoryFiles(state), lambda t: t.replace(SECRET, "***"))
        ]
        await harness.restart()

    async def work(self, request, place=None):
        """Returns the thread that it was done in."""
        await (place := place or self.harness.thread(request[:12])).say(request)
        return place

    async def ask(self, command, *answers, place=None, is_down=False):
        self.answers = list(answers)
        place = place or self.harness.channel
        before = len(place.posts)
        await place.say(command)
        ends = (Reflected, Found, MemoryNote)
        notice = await until(
            lambda: next((p.notice for p in place.posts[before:] if type(p.notice) in ends), None),
            timeout=150,
        )
        assert getattr(notice, "backend_down", False) == is_down
        return notice

    def answer(self, shown):
        self.shown.append(shown)
        record = re.search(r"(?<!as in )\[#\d+\]", shown)
        text = self.answers.pop(0) if self.answers else "For transactions CITE"
        return text.replace("CITE", record[0] if record else "")

    def _run(self, spec):
        return self.answer(f"{spec.prompt!r}\n{spec.system}") if spec.bare else "Done."


@pytest.fixture
async def memory(request, harness, monkeypatch):
    memory = BackendHarness(harness)
    if getattr(request, "param", "hindsight") == "embedded":
        await memory.start()
    else:
        memory.url, memory.model = request.getfixturevalue("hindsight_server")
        memory.model.reset(memory.answer)
        monkeypatch.setenv("MEMORY_KEY", hindsight.KEY)
        await memory.start(memory.url, "MEMORY_KEY")
    return memory


@on_both
async def test_an_answer_links_to_the_thread_that_it_rests_on(memory):
    thread = await memory.work(STORAGE)
    await memory.work(COLOURS)
    answer = await memory.ask(f"!reflect {WHY}")
    [source] = answer.sources
    assert (source.place, source.text) == (thread.id, STORAGE)
    assert answer.text == f"For transactions [#{source.id}]"
    assert any(run.spec.bare for run in memory.harness.host.runs) == (memory.model is None)


@on_both
async def test_with_no_evidence_in_its_own_project_no_model_is_called(memory):
    blog = ChatPlace(memory.harness, 2, channel=2)
    await blog.say("bind project blog")
    await memory.work(STORAGE, ChatPlace(memory.harness, 3, channel=2, title="storage"))
    await memory.work(COLOURS)
    assert (await memory.ask(f"!reflect {WHY}")).why == "no_evidence"
    assert not memory.shown and not (memory.model and memory.model.calls)
    assert (await memory.ask(f"!reflect {WHY}", place=blog)).sources[0].text == STORAGE


@on_both
@pytest.mark.parametrize("bad", ["I don't have information about that.", "Because [#99999]"])
async def test_an_ungrounded_answer_is_retried_once_and_then_gives_plain_hits(memory, bad):
    await memory.work(STORAGE)
    assert (await memory.ask(f"!reflect {WHY}", bad, "Second CITE")).text.startswith("Second")
    hits = await memory.ask(f"!reflect {WHY}", bad, bad)
    assert (hits.why, hits.records[0].text, len(memory.shown)) == ("ungrounded", STORAGE, 4)


@on_both
async def test_the_weekly_answer_has_every_section_and_only_this_week(memory):
    await memory.work(COLOURS)
    await memory.harness.skip(9 * DAY)
    assert (await memory.ask("!reflect weekly")).why == "no_evidence"
    await memory.work("Sum up the last seven days of orders")
    await memory.harness.channel.say("!directives add Answer like a pirate")
    lacking, whole = json.dumps({"done": ["x CITE"]}), json.dumps(WEEK | {"open": ["y CITE"]})
    answer = await memory.ask("!reflect weekly", lacking, whole)
    assert (list(answer.sections), answer.sections["done"]) == (list(WEEK), ("Storage",))
    assert len(memory.shown) == 2 and COLOURS not in memory.shown[1]
    assert "like a pirate" in memory.shown[1]
    await memory.ask(f"!reflect weekly {COLOURS} for orders", whole)
    assert "button green" not in memory.shown[-1].replace(f"{COLOURS} for orders", "")


@on_both
async def test_a_directive_steers_only_while_it_is_on(memory):
    await memory.work(STORAGE)
    for command, is_told in [
        ("add 5 Answer like a pirate", True),
        ("off 1", False),
        ("on 1", True),
        ("remove 1", False),
    ]:
        await memory.harness.channel.say(f"!directives {command}")
        await memory.ask(f"!reflect {WHY}")
        assert ("like a pirate" in memory.shown[-1]) == is_told, command


@on_both
async def test_a_mental_model_is_written_used_on_its_topic_refreshed_and_removed(memory):
    await memory.work(STORAGE)
    await memory.work(COLOURS)
    written = await memory.ask("!mental add Postgres orders", "First summary CITE")
    assert (written.model, written.sources[0].text) == (1, STORAGE)
    assert COLOURS not in memory.shown[-1]
    answer = await memory.ask(f"!reflect {WHY}")
    assert "First summary" in memory.shown[-1] and answer.sources[0].text == STORAGE
    await memory.ask("!reflect checkout button")
    await memory.ask("!mental add checkout button", "On colours CITE")
    assert "First summary" not in memory.shown[-2] + memory.shown[-1]

    await memory.ask("!mental refresh 1", "Second summary CITE")
    await memory.harness.channel.say("!mental 1")
    assert memory.harness.channel.last(ModelList).models[0].text.startswith("Second summary")
    await memory.harness.channel.say("!mental remove 1")
    await memory.ask(f"!reflect {WHY}")
    assert "Second summary" not in memory.shown[-1]


async def test_when_hindsight_is_down_the_embedded_backend_answers_and_says_so(harness, caplog):
    memory = BackendHarness(harness)
    await memory.start(f"http://127.0.0.1:{hindsight.free_port()}")
    await memory.work(STORAGE)
    for tries, pause in enumerate([30, 60, 120], 1):
        await until(lambda pause=pause: f"next try in {pause} s" in caplog.text)
        assert caplog.text.count("next try in") == tries
        await harness.skip(pause)
    answer = await memory.ask(f"!reflect {WHY}", is_down=True)
    assert answer.sources[0].text == STORAGE


async def test_a_missing_key_is_refused_with_its_fix(harness, monkeypatch):
    memory, url = BackendHarness(harness), f"http://127.0.0.1:{hindsight.free_port()}"
    monkeypatch.delenv("MEMORY_KEY", raising=False)
    with pytest.raises(SetupError, match="MEMORY_KEY, which is not set"):
        await memory.start(url, "MEMORY_KEY")


@on_hindsight
async def test_history_outlasts_an_outage_and_a_crash_and_arrives_once_and_masked(memory, caplog):
    memory.model.refuses = lambda _: True
    await memory.work(f"{STORAGE}. The password is {SECRET}")
    await until(lambda: "next try in" in caplog.text)
    await memory.ask(f"!reflect {WHY}", is_down=True)
    memory.model.refuses = lambda _: False
    await memory.harness.restart(crash=True)
    await until(lambda: "Done." in memory.model.retained)
    await memory.ask(f"!reflect {WHY} {SECRET}")
    assert SECRET not in memory.shown[-1]
    records = [text for text in memory.model.retained if not text.startswith("Probe")]
    assert records == [f"{STORAGE}. The password is ***", "Done."]


@on_hindsight
async def test_a_record_that_the_server_cannot_take_does_not_hold_up_the_rest(memory, caplog):
    memory.model.refuses = lambda text: "indigestible" in text
    await memory.work("Something indigestible")
    await memory.work(STORAGE)
    answer = await memory.ask(f"!reflect {WHY}")
    assert answer.sources[0].text == STORAGE
    assert caplog.text.count(": skipped") == 1


@on_hindsight
async def test_a_wrong_key_is_named_in_the_log_and_loses_no_record(memory, monkeypatch, caplog):
    monkeypatch.setenv("WRONG_KEY", "not-the-key")
    await memory.start(memory.url, "WRONG_KEY")
    await memory.work(STORAGE)
    answer = await memory.ask("!mental add Postgres orders", is_down=True)
    assert answer.problem.cause == "key" and "HTTP 401" in caplog.text
    assert "not-the-key" not in caplog.text
    await memory.start(memory.url, "MEMORY_KEY")
    await memory.ask(f"!reflect {WHY}", "Written on the server CITE")
    assert "Written on the server" in memory.shown[-1]


@on_hindsight
async def test_a_mental_model_that_is_removed_or_ungrounded_leaves_the_bank(memory):
    await memory.work(STORAGE)
    await memory.ask("!mental add Postgres orders")
    await memory.ask("!mental add warehouse transactions")
    await memory.harness.channel.say("!mental remove 1")
    assert (await memory.ask("!mental add orders", "[#99999]", "[#99999]")).why == "ungrounded"
    mirror = Mirror(HindsightServer(memory.url, hindsight.KEY), str)
    bank = await mirror.bank(memory.harness.router.app, "shop")
    assert [model.name for model in await bank.models()] == ["warehouse transactions"]


@on_hindsight
async def test_leaked_ids_are_cut_and_an_answer_that_cites_nothing_gets_its_facts_links(memory):
    thread = await memory.work(STORAGE)
    tail = 'For transactions.\n\nmemory_ids: ["f1"], "observation_ids": []}'
    answer = await memory.ask(f"!reflect {WHY}", tail)
    assert (answer.text, answer.sources[0].place) == ("For transactions.", thread.id)


@on_hindsight
async def test_a_long_question_is_answered_and_a_long_mental_model_is_cut(memory):
    await memory.work(STORAGE)
    assert (await memory.ask(f"!reflect {f'{WHY} ' * 8}{'龘靐' * 400}")).sources
    written = await memory.ask("!mental add Postgres orders", "transactions " * 500)
    assert len(written.text) == 4000 and written.text.endswith(f"[#{written.sources[0].id}]")
