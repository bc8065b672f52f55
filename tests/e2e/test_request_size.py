"""The size of a request through the router, against the bare CLI's."""

import shutil

import pytest

from benchmarks.quota import MOST_RATIO, request_beside_bare, start_web_project
from tests.agent import ours

pytestmark = [
    pytest.mark.sandbox,
    pytest.mark.skipif(not shutil.which("npm", path="/usr/local/bin:/usr/bin"), reason="needs npm"),
]


@pytest.mark.parametrize("tool_search", [True, False])
async def test_a_request_is_at_most_a_tenth_larger_than_the_bare_clis(user, tool_search):
    await start_web_project(user, tool_search=tool_search)

    iteration = await request_beside_bare(user, user.thread("Total"), "The total is wrong")
    chat = await request_beside_bare(user, user.channel, "Where is the total?")

    sent = user.agent.heard("The total is wrong")
    assert ("ToolSearch" in sent.tools) is tool_search and "`npm test`" in sent.system
    assert (ours("propose_rule")["name"] in sent.tools) is not tool_search
    assert iteration.ours / iteration.plain <= MOST_RATIO
    assert iteration.ours / iteration.sandboxed <= MOST_RATIO
    assert chat.ours / chat.plain <= MOST_RATIO
