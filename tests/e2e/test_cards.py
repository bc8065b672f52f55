"""Hosts, services and escapes, with the real sandbox."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from tests import projects
from tests.agent import bash, ours
from tests.rig import Proxy, tool_use

pytestmark = pytest.mark.sandbox


@asynccontextmanager
async def tcp_service(greeting):
    def greet(_, writer):
        writer.write(greeting)
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


async def test_a_host_a_service_and_an_escape_are_one_card_each(user):
    def escape(command):
        return tool_use("Bash", command=command, dangerouslyDisableSandbox=True)

    async def answer(card, reply):
        nonlocal latest
        latest = await user.sees(thread, card, latest)
        user.discord.say(thread, reply)

    async with Proxy() as proxy, tcp_service(b"rows") as db, tcp_service(b"private") as other:
        user.env |= {"HTTPS_PROXY": proxy.url, "DEPLOY_TOKEN": "not for commands"}
        outside = user.world.home / "outside"
        projects.write_script(outside / "mark", f'touch "{outside}/$1"')
        user.env["PATH"] = f"{outside}:{user.world.env()['PATH']}"
        await user.start(language="en", claude={"sandbox": "auto"})
        thread = user.thread()
        fetch = bash("for n in 1 2 3; do curl -s https://mirror.test/ & done; wait")
        refused = bash("for n in 1 2 3; do curl -s https://refused.test/; done")
        query = bash(
            f"for port in {db} {other}; do socat -u TCP:localhost:$port - >> got; done; "
            f"curl -s --http0.9 --noproxy '' -p http://localhost:{other}/ >> got; "
            f"cat {user.config_file} >> got; printenv DEPLOY_TOKEN >> got"
        )
        reach = ours("reach_service", port=db)
        user.agent.on("first", fetch, refused, reach, query, escape("mark 1"), "one done")
        user.agent.on("second", fetch, query, escape("mark 2"), "two done")

        latest = user.discord.say(thread, "first")
        await answer("connect to `mirror.test`", "for all projects")
        await answer("connect to `refused.test`", "use the mirror")
        await answer(f"service at `localhost:{db}`", "for this project")
        await answer("outside the sandbox", "always")
        await user.sees(thread, "one done")
        await user.say(thread, "second", "two done")

    assert proxy.seen.count("CONNECT mirror.test:443") == 6
    assert "CONNECT refused.test:443" not in proxy.seen
    assert "use the mirror" in str(user.agent.turns[-1].body["messages"])
    assert (user.worktrees()[0] / "got").read_text() == "rowsrows"
    assert (outside / "2").exists()
