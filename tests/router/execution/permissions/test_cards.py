"""The cards for commands, hosts, services and escapes, and the grants that they make."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from relay import runs
from router.execution.permissions.grants import Grant
from router.execution.permissions.notices import GrantList
from router.model.messages import Action
from router.model.notices import ApprovalAsked
from router.runtime.feature import Feature
from router.store import schema
from tests.router.harness import HOUR

DONE, ALLOWED = runs.Answered("done"), runs.Allow("call")


def wants(kind, detail):
    return runs.ApprovalWanted("call", runs.Approval("Bash", detail, "/work", kind=kind))


MIRROR, DATABASE = wants("host", "mirror.test"), wants("service", "localhost:5432")


async def press(thread, verb):
    return await thread.press(Action(verb, thread.last(ApprovalAsked).question))


async def grant(harness, thread, wanted, verb):
    harness.host.next_run(wanted, DONE)
    await thread.say("go")
    await press(thread, verb)


async def is_asked(harness, thread, wanted):
    """Whether a new request that makes this call stops for a card."""
    harness.host.next_run(wanted, DONE)
    if "ApprovalAsked" in await thread.ask("go"):
        await press(thread, "refuse")
        return True
    assert harness.host.runs[-1].replies == [ALLOWED]
    return False


async def other_project(harness):
    await harness.channel.say("bind project blog")
    return harness.thread("third")


@pytest.mark.parametrize("wanted", [MIRROR, DATABASE])
@pytest.mark.parametrize(
    ("verb", "asked"),
    [("allow", [True, True]), ("always", [False, True]), ("everywhere", [False, False])],
)
async def test_an_address_is_allowed_as_widely_as_chosen(harness, thread, wanted, verb, asked):
    await grant(harness, thread, wanted, verb)
    await harness.restart(crash=True)
    in_project = await is_asked(harness, harness.thread("other"), wanted)
    assert [in_project, await is_asked(harness, await other_project(harness), wanted)] == asked


async def test_late_answers_for_a_host_and_a_service_add_up_within_a_request(harness, host, thread):
    host.next_run(MIRROR)
    await thread.say("go")
    for following in (DATABASE, DONE):
        await harness.skip(HOUR)
        host.next_run(following)
        await thread.say("仅这次")
    spec = host.runs[-1].spec
    assert spec.sandbox.allowed_hosts == ("mirror.test",)
    assert spec.sandbox.services == ("localhost:5432",)
    assert "allowed access to localhost:5432" in spec.prompt.context[0]


async def test_allowing_a_registry_allows_its_download_host_and_no_other(harness, thread):
    downloads = wants("host", "files.pythonhosted.org")
    assert await is_asked(harness, thread, downloads)
    await grant(harness, thread, wants("host", "pypi.org"), "always")
    assert not await is_asked(harness, thread, downloads)
    assert await is_asked(harness, thread, wants("host", "upload.pypi.org"))


async def test_several_connections_to_one_host_are_one_card(harness, host, thread):
    host.next_run(MIRROR, MIRROR, MIRROR, DONE)
    await thread.say("go")
    await press(thread, "allow")
    assert (len(thread.all(ApprovalAsked)), host.runs[0].replies) == (1, [ALLOWED] * 3)


async def test_a_grant_answers_the_open_cards_that_it_covers(harness, host, thread):
    threads = (thread, harness.thread("same"), harness.thread("different"))
    for place, wanted in zip(threads, (MIRROR, MIRROR, wants("host", "other.test")), strict=True):
        host.next_run(wanted, DONE)
        await place.say("go")
    await thread.say("所有项目")
    assert [t.last(ApprovalAsked).verdict for t in threads] == ["everywhere", "allow", None]
    assert await harness.states() == ["done", "done", "waiting"]


async def test_always_allow_holds_for_other_spellings_but_not_to_leave_the_sandbox(harness, thread):
    await grant(harness, thread, wants("command", "npm test"), "always")
    assert not await is_asked(harness, thread, wants("command", "CI=1 npm test -- a | tail -5"))
    assert await is_asked(harness, thread, wants("command", "npm test; npm publish"))
    assert await is_asked(harness, thread, wants("escape", "npm test"))


async def test_a_command_with_no_safe_prefix_is_allowed_exactly(harness, thread):
    await grant(harness, thread, wants("command", "rm -r build"), "always")
    assert not await is_asked(harness, thread, wants("command", "rm -r build"))
    assert await is_asked(harness, thread, wants("command", "rm -r build src"))


async def test_a_lasting_escape_covers_one_prefix(harness, thread):
    await grant(harness, thread, wants("escape", "docker compose up db"), "always")
    assert not await is_asked(harness, thread, wants("escape", "docker compose up -d cache"))
    assert await is_asked(harness, thread, wants("escape", "docker compose down"))
    assert await is_asked(harness, thread, wants("escape", "docker compose up && sh a.sh"))


async def test_all_commands_are_allowed_in_that_session_alone(harness, thread):
    anything = wants("command", "for f in *; do rm $f; done")
    await grant(harness, thread, wants("command", "pytest"), "all_commands")
    await harness.restart(crash=True)
    assert not await is_asked(harness, thread, anything)
    assert await is_asked(harness, thread, wants("escape", "id"))
    assert await is_asked(harness, thread, wants("tool", "a command that a rule asks about"))
    assert await is_asked(harness, harness.thread("other"), anything)
    await thread.say("new session")
    assert await is_asked(harness, thread, anything)


async def test_a_verdict_that_the_card_does_not_offer_grants_nothing(harness, host, thread):
    host.next_run(wants("escape", "sh a.sh"), DONE)
    await thread.say("go")
    assert (await press(thread, "all_commands")).why == "too_late"
    await thread.say("always")
    assert thread.last(ApprovalAsked).verdict == "allow"
    assert await harness.rows("SELECT * FROM grants") == []


async def test_a_grant_is_listed_and_taken_back(harness, thread):
    await grant(harness, thread, MIRROR, "everywhere")
    await grant(harness, thread, wants("command", "pytest -q"), "always")
    await thread.say("!grants")
    listed = thread.last(GrantList)
    assert [(row.value, row.scope) for row in listed.rows] == [
        ("mirror.test", "everywhere"),
        ("pytest", "project"),
    ]
    await thread.press(listed.actions[1])
    assert await thread.ask("！grants 收回 １") == ["GrantRevoked"]
    assert await is_asked(harness, thread, MIRROR)
    assert await is_asked(harness, thread, wants("command", "pytest -q"))
    await grant(harness, thread, DATABASE, "always")
    assert (await thread.press(listed.actions[0])).tag == "GrantUnknown"
    assert await thread.ask("!grants remove x") == ["Misused"]


async def test_another_projects_grant_cannot_be_taken_back_by_number(harness, thread):
    await grant(harness, thread, MIRROR, "always")
    await harness.channel.say("bind project blog")
    assert await harness.channel.ask("!grants remove 1") == ["GrantUnknown"]


async def test_a_features_port_is_opened_before_the_next_command(harness, host, thread):
    async def local_ports(app, tx, lane):
        return ports

    ports = [3000]
    harness.features = [Feature(local_ports=local_ports)]
    await harness.restart()
    host.next_run()
    await thread.say("go")
    ports.append(3001)
    command = runs.PendingToolCall("call", "Bash", "curl", "curl", is_shell=True)
    await harness.continue_run(command, command)
    [run], passed = host.runs, runs.HookDecision("call")
    assert run.spec.sandbox.services == ("localhost:3000",)
    assert run.replies == [runs.OpenServices(("localhost:3001",)), passed, passed]


async def test_a_rule_to_fetch_from_this_machine_does_not_open_the_sandbox(harness, host, thread):
    rules = ["WebFetch(domain:localhost)", "WebFetch(domain:docs.test)"]
    await harness.restart(claude={"allowed_tools": rules})
    await thread.say("go")
    assert host.runs[0].spec.allowed == ("WebFetch(domain:docs.test)",)


def test_the_rules_that_an_earlier_release_kept_become_grants():
    [migration] = (Path(schema.__file__).parent / "migrations").glob("*_grants.sql")
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(migration.with_name("001_core.sql").read_text())
        db.execute("INSERT INTO allowances VALUES ('shop', 'Bash(npm test *)')")
        db.executescript(migration.read_text())
        assert [Grant(*row[1:]) for row in db.execute("SELECT * FROM grants")] == [
            Grant("rule", "Bash(npm test *)", "shop")
        ]
