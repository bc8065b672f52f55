"""What the router adds to the model's bill: `python -m benchmarks.quota`."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from typing import NamedTuple

from benchmarks.table import Table
from tests import applications, projects
from tests.bot.web.site import free_port
from tests.rig import CLAUDE, World
from tests.user import UserSetup

MOST_RATIO = 1.1


class Sizes(NamedTuple):
    """The bytes of a session's first request."""

    ours: int
    plain: int  # bare `claude -p` in the same directory
    sandboxed: int | None  # the same with our sandbox settings, if the session has any


def size(request):
    return int(request.headers["Content-Length"])


@asynccontextmanager
async def web_project(*, tool_search):
    """A project with `init`'s settings, whose set-up, checks and dev server have been accepted."""
    async with World() as world:
        user = UserSetup(world)
        applications.add_node_application(user.project, world.env())
        projects.add_ignored_files(user.project, world.env())
        user.env["ENABLE_TOOL_SEARCH"] = str(tool_search).lower()
        del user.config["claude"]["sandbox"]
        await user.start(language="en", web={"port": free_port()})
        await user.discord.click(await user.sees(user.channel, "🧰"), "Accept")
        await user.sees(user.channel, "Accepted")
        yield user


async def first_request(user, place, text):
    """Sends `text` through the router, and then through the bare CLI."""
    await user.say(place, text)
    ours = size(user.agent.heard(text))
    process = max(user.children("--settings"), key=lambda child: child.create_time())
    arguments, directory = process.cmdline(), process.cwd()
    sandbox = json.loads(arguments[arguments.index("--settings") + 1]).get("sandbox")

    async def bare(*options):
        done = await user.world.run([CLAUDE, "-p", text, *options], user.env, directory, b"")
        done.check_returncode()
        return size(user.agent.turns[-1])

    plain = await bare()
    sandboxed = await bare("--settings", json.dumps({"sandbox": sandbox})) if sandbox else None
    return Sizes(ours, plain, sandboxed)


async def request_sizes():
    table = Table("First request", "Tool search", "Bytes", "To plain", "To sandboxed", "Goal")
    for tool_search in (True, False):
        async with web_project(tool_search=tool_search) as user:
            for name, place in (("An iteration", user.thread("Total")), ("Chat", user.channel)):
                ours, *peers = await first_request(user, place, f"{name}: the total is wrong")
                ratios = [f"{ours / peer:.2f} × {peer:,}" if peer else "" for peer in peers]
                cells = (name, "on" if tool_search else "off", f"{ours:,}", *ratios)
                table.row(*cells, f"{MOST_RATIO} ×", met=ours / peers[0] <= MOST_RATIO)
    return table.has_miss


async def main():
    """Prints each table. Each function returns whether it missed a goal."""
    missed = []
    for table in (request_sizes,):
        missed.append(await table())
        print()
    return any(missed)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
