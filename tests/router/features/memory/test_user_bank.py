"""A Hindsight bank that the router did not make: it answers, and changes only when told to."""

import json
import secrets

import aiohttp
import anyio
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.cli.doctor.findings import DoctorContext
from bot.cli.doctor.hindsight_check import hindsight as doctor_check
from bot.config import Config
from bot.render import renderer  # noqa: F401  (registers the layouts)
from bot.render.catalogue import Catalogue
from bot.render.messages import lay_out
from relay.runs import Answered, ToolCalled
from router.features.memory.hindsight.notices import BankFailed, BankListed
from tests import hindsight
from tests.rig.loopback import until
from tests.router.features.memory.test_backends import SECRET, STORAGE, WEEK, BackendHarness

FACT = "Sessions are cached in Redis, because logins were slow"
SUMMARY = "Redis holds every session"
QUESTION = "!reflect why Redis for sessions"
AUTHORIZED = {"Authorization": f"Bearer {hindsight.KEY}"}
on_hindsight = pytest.mark.hindsight
on_both = pytest.mark.parametrize(
    "bank", ["canned", pytest.param("real", marks=on_hindsight)], indirect=True
)


class Bank:
    """The user's bank, behind a proxy that notes every request from the router."""

    def __init__(self, harness):
        self.name, self.memory = f"hermes-{secrets.token_hex(3)}", BackendHarness(harness)
        self.upstream, self.requests, self.reply = "", [], None

    async def handle(self, request):
        body = await request.read()
        self.requests.append((request.method, request.path, body.decode()))
        if self.reply:
            return self.reply()
        if not self.upstream:
            return web.json_response(self.canned(request.path.rpartition("/")[2]))
        headers = {k: v for k, v in request.headers.items() if k in (*AUTHORIZED, "Content-Type")}
        url = self.upstream + request.raw_path
        async with aiohttp.request(request.method, url, data=body, headers=headers) as reply:
            return web.Response(status=reply.status, body=await reply.read())

    def canned(self, route):
        """As 0.8.1 answers: its lists have no `total`, `limit` or `offset`."""
        fact = {"id": "f1", "text": FACT}
        return {
            "version": {"api_version": "0.8.1"},
            "banks": {"banks": [{"bank_id": self.name, "fact_count": 1}]},
            "recall": {"results": [fact]},
            "reflect": {"text": "For speed", "based_on": {"memories": [fact]}},
            "directives": {"items": [{"id": "d1", "name": "tone", "content": "Be blunt"}]},
            "mental-models": {
                "items": [{"id": "m1", "name": "Redis sessions", "content": SUMMARY}]
            },
        }.get(route, {"operation_id": "o1"})

    async def call(self, method, route, **body):
        """What the user's other programs do."""
        url = f"{self.upstream}/v1/default/banks/{self.name}{route}"
        async with aiohttp.request(method, url, json=body or None, headers=AUTHORIZED) as reply:
            assert reply.ok, await reply.text()
            return await reply.json()

    async def fill(self):
        await self.call("PUT", "", name="Mine", enable_observations=False)
        await self.call("POST", "/memories", items=[{"content": FACT}])
        await self.call("POST", "/directives", name="tone", content="Be blunt")
        await self.call("POST", "/directives", name="hermes-1", content="Name risks", tags=["work"])
        await self.call("POST", "/directives", name="old", content="Rhyme", is_active=False)
        self.memory.answers = [SUMMARY]
        topic = "Redis sessions"
        await self.call("POST", "/mental-models", id="hermes-1", name=topic, source_query=topic)
        await self.until_written(SUMMARY)

    async def until_written(self, text):
        with anyio.fail_after(100):
            while text not in json.dumps(await self.call("GET", "/mental-models?detail=content")):
                await anyio.sleep(0.3)

    async def say(self, command):
        channel = self.memory.harness.channel
        lists_both = command.strip() in ("!directives", "!mental")
        expected = len(channel.posts) + 1 + lists_both
        await channel.say(command)
        await until(lambda: len(channel.posts) >= expected)
        return channel.posts[-1].notice

    async def doctor(self, **changes):
        memory = self.memory.harness.settings["memory"] | changes
        config = Config.model_validate({"language": "en", "memory": memory})
        ctx = DoctorContext(config, None, None, None, Catalogue(config))
        [finding] = [str(finding) async for finding in doctor_check(ctx)]
        return finding

    @property
    def writes(self):
        return [
            (method, path.partition(self.name)[2])
            for method, path, _ in self.requests
            if method != "GET" and not path.endswith(("/memories/recall", "/reflect"))
        ]


def shown(notice, language="en"):
    message = lay_out(notice, Catalogue(Config(language=language)))
    return "\n".join(value for value in vars(message).values() if isinstance(value, str))


@pytest.fixture
async def bank(request, harness, monkeypatch):
    bank, app = Bank(harness), web.Application()
    app.router.add_route("*", "/{path:.*}", bank.handle)
    if getattr(request, "param", "real") == "real":
        bank.upstream, model = request.getfixturevalue("hindsight_server")
        model.reset(bank.memory.answer)
        await bank.fill()
    monkeypatch.setenv("MEMORY_KEY", hindsight.KEY)
    async with TestServer(app) as server:
        bank.url = f"http://127.0.0.1:{server.port}"
        await bank.memory.start(bank.url, "MEMORY_KEY", bank.name)
        yield bank


@on_both
async def test_its_facts_answer_in_a_project_with_no_history_and_are_cited(bank):
    answer = await bank.memory.ask(QUESTION, "For speed")
    assert answer.text == "For speed" and not answer.sources
    saved = (bank.memory.harness.database.parent / answer.saved).read_text()
    assert all(FACT in text for text in (shown(answer), shown(answer, "zh"), saved))


@on_both
async def test_nothing_is_written_to_it_unless_the_user_says_bank(bank):
    memory = bank.memory
    thread = memory.harness.thread("storage")
    await thread.say(STORAGE)
    await thread.amend(await thread.say("A message to delete"), None)
    for command in ("add Answer like a pirate", "off 1", "on 1", "", "bank", "bank on ffffff"):
        await bank.say(f"!directives {command}")
    await memory.ask("!mental add Postgres orders")
    await memory.ask("!mental refresh 1")
    await memory.ask(f"{QUESTION} {SECRET}", "For speed")
    await memory.ask("!reflect weekly", json.dumps(WEEK | {"open": ["y CITE"]}))
    for command in ("!mental remove 1", "!directives remove 1", "!mental", "!mental bank remove 1"):
        await bank.say(command)
    await memory.harness.restart(crash=True)
    await bank.doctor()
    assert any(path.endswith("/reflect") for _, path, _ in bank.requests)
    assert bank.writes == [] and SECRET not in str(bank.requests)

    await bank.say("!directives bank add --global Conclusion first")
    assert bank.writes == [("POST", "/directives")]
    assert "Conclusion first" in str(bank.requests) and "--global" not in str(bank.requests)


@on_both
async def test_a_mistyped_bank_is_named_and_not_created(bank):
    await bank.memory.start(bank.url, "MEMORY_KEY", "hermez")
    await bank.memory.work(STORAGE)
    answer = await bank.memory.ask("!reflect why Postgres", is_down=True)
    assert "no bank `hermez`" in shown(answer) and "没有记忆库 `hermez`" in shown(answer, "zh")
    assert isinstance(await bank.say("!directives bank add Be brief"), BankFailed)
    assert "no bank `hermez`" in await bank.doctor()
    assert not [path for _, path, _ in bank.requests if "hermez" in path]


@on_both
async def test_its_directives_and_models_are_listed_and_doctor_counts_them(bank):
    assert "Be blunt" in shown(await bank.say("!directives"))
    assert "Redis sessions" in shown(await bank.say("!mental"), "zh")
    finding = await bank.doctor()
    assert finding.startswith("✓") and "facts: 1," in finding and "mental models: 1" in finding


@pytest.mark.parametrize("bank", ["canned"], indirect=True)
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda: web.Response(status=401, text=hindsight.KEY), "hindsight_key_env"),
        (lambda: web.Response(status=500), "HTTP 500"),
        (lambda: web.Response(status=307, headers={"Location": "/elsewhere"}), "HTTP 307"),
        (lambda: web.Response(text="<html>Sign in</html>"), "not Hindsight's"),
    ],
)
async def test_a_fallback_a_list_and_doctor_each_give_the_cause(bank, reply, words):
    bank.reply = reply
    await bank.memory.work(STORAGE)
    answer = shown(await bank.memory.ask("!reflect why Postgres", is_down=True))
    nothing = shown(await bank.memory.ask(QUESTION, is_down=True))
    assert "built-in history was used" in answer
    for text in (answer, nothing, shown(await bank.say("!mental")), await bank.doctor()):
        assert words in text and hindsight.KEY not in text


@on_both
async def test_a_new_session_is_told_of_its_models_on_the_topic_and_can_ask_for_one(bank):
    harness = bank.memory.harness

    async def begin(request):
        call = json.dumps({"words": "redis", "summary": True})
        harness.host.next_run(ToolCalled("1", "search_history", call), Answered("ok"))
        await bank.memory.work(request)
        return harness.host.runs[-1]

    with anyio.fail_after(30):  # the bank is read in the background
        while SUMMARY not in (run := await begin("tune Redis sessions")).replies[0].text:
            await anyio.sleep(0.1)
    assert "own memory bank" in run.replies[0].text
    assert "'Redis sessions'" in str((await begin("fix Redis sessions")).spec.prompt.context)
    assert not (await begin("draw a logo")).spec.prompt.context and not bank.writes


@pytest.mark.parametrize("bank", ["canned"], indirect=True)
async def test_if_it_has_nothing_the_history_answers_and_says_so(bank):
    empty = {"banks": [{"bank_id": bank.name}], "results": [], "items": []}
    bank.reply = lambda: web.json_response(empty)
    await bank.memory.work(STORAGE)
    answer = await bank.memory.ask("!reflect why Postgres", is_down=True)
    assert answer.sources[0].text == STORAGE and "nothing on this" in shown(answer)


def test_a_bank_with_no_server_is_refused():
    with pytest.raises(ValueError, match="add `hindsight_url`"):
        Config(memory={"hindsight_bank": "hermes"})


@pytest.mark.parametrize("bank", ["canned"], indirect=True)
async def test_doctor_refuses_a_server_that_is_too_old(bank):
    bank.reply = lambda: web.json_response({"api_version": "0.7.2"})
    assert "Upgrade it to 0.8.1" in await bank.doctor()


@on_hindsight
async def test_its_directives_and_model_and_the_projects_records_all_reach_the_answer(bank):
    thread = await bank.memory.work("Expire Redis sessions after an hour")
    await bank.say("!directives add Answer like a pirate")
    answer = await bank.memory.ask(QUESTION)
    seen = bank.memory.shown[-1]
    assert all(text in seen for text in ("Be blunt", "Name risks", "like a pirate", SUMMARY, FACT))
    assert "Rhyme" not in seen
    assert answer.sources[0].place == thread.id
    assert [source.kind for source in answer.bank_sources] == ["model", "fact"]
    await bank.memory.ask("!reflect why were logins slow", "No cache")
    assert SUMMARY not in bank.memory.shown[-1]


@on_hindsight
async def test_an_empty_or_wrongly_cited_answer_gives_its_plain_facts(bank):
    found = await bank.memory.ask(QUESTION, "I don't have information.", "Because [#99999]")
    assert found.why == "ungrounded" and FACT in shown(found)


@on_hindsight
async def test_bank_commands_add_switch_show_and_refresh(bank):
    await bank.say("!directives bank add 结论先行")
    listed = await bank.say("!directives BANK add 结论先行")
    [handle] = [entry.handle for entry in listed.entries if entry.title == "结论先行"]
    assert f"`{handle}` off: 结论先行" in shown(await bank.say(f"!directives bank off {handle}"))

    [model] = (await bank.say("!mental bank")).entries
    assert SUMMARY in shown(await bank.say(f"!mental bank show {model.handle}"))
    await bank.call("POST", "/memories", items=[{"content": "Redis sessions last an hour"}])
    for command, text in [(f"refresh {model.handle}", "Anew"), ("add slow logins", "On logins")]:
        bank.memory.answers = [text]
        assert (await bank.say(f"!mental bank {command}")).why == "writing"
        await bank.until_written(text)
    assert isinstance(await bank.say("!mental bank add slow logins"), BankListed)
    assert len((await bank.say("!mental bank")).entries) == 2
