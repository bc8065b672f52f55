"""What the real `codex` may do, and what it makes of a provider's errors."""

import json
import socket

import pytest

from relay.runs import Answered, Provider, Trouble
from tests.codex import CODEX, Responses
from tests.rig import HttpError

ROUTE = Provider("codex", agent="codex")
LIMIT = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": 2_000_000_000}


@pytest.fixture
async def model(site):
    await site.reopen(codex=str(CODEX))
    async with Responses(site.world.home) as responses:
        yield responses


@pytest.mark.parametrize(
    ("status", "error", "trouble"),
    [
        (429, {"message": "slow down"}, Trouble.BUSY),
        (429, LIMIT, Trouble.QUOTA),
        (401, {"message": "bad key"}, Trouble.ACCOUNT),
    ],
)
async def test_an_error_is_told_apart_without_being_hammered(site, model, status, error, trouble):
    model.outage = HttpError(status, {"error": error})
    outcome = (await site.run("review", provider=ROUTE)).outcome
    assert outcome.trouble is trouble and "127.0.0.1" not in outcome.words
    assert len(model.reviews) < 6


async def test_a_refused_connection_is_an_outage_and_not_an_endless_wait(site, model):
    config = site.world.home / ".codex/config.toml"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        rest = f'base_url = "http://127.0.0.1:{deaf.getsockname()[1]}/v1"\n'
        retries = "request_max_retries = 0\nstream_max_retries = 0\n"
        config.write_text(config.read_text().partition("base_url")[0] + rest + retries)
        assert (await site.run("review", provider=ROUTE)).outcome.trouble is Trouble.DOWN


async def test_a_command_that_the_users_own_rules_allow_still_cannot_write(site, model):
    rules = site.world.home / ".codex/rules/default.rules"
    rules.parent.mkdir()
    rules.write_text('prefix_rule(pattern=["touch"], decision="allow")\n')
    call = {"type": "function_call", "call_id": "c", "name": "exec_command"}
    replies = iter([call | {"arguments": json.dumps({"cmd": "touch written"})}, "done"])
    model.respond = lambda _: next(replies)
    assert (await site.run("review", provider=ROUTE)).outcome == Answered("done")
    assert not (site.project / "written").exists()
