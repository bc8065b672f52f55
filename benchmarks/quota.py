"""What the router adds to the model's bill: `python -m benchmarks.quota`."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from typing import NamedTuple

from benchmarks import prompt_cache
from benchmarks.real_bot import wait_until_idle
from benchmarks.table import Table
from router.features.rules import drafts
from router.features.rules.library import Library
from tests import applications, projects
from tests.agent import bash, ours
from tests.bot.web.site import free_port
from tests.codex import verdict
from tests.rig import CLAUDE, Reply, World
from tests.user import UserSetup

MOST_RATIO, RULES = 1.1, 20
# The sandbox hides each of these, and Claude Code lists what is hidden in every request.
LOGINS = (
    *(".ssh/id_ed25519", ".config/gh/hosts.yml", ".docker/config.json", ".codex/auth.json"),
    *(".git-credentials", ".kube/config", ".pypirc", ".bash_history"),
)
MEMORY = {"USER.md": 8, "MEMORY.md": 13}  # entries, which fill about 60% of each file
ENTRY = "The user reads diffs on a phone, so keep each commit small, and say why it is needed ({})."
RULE = "Never run `tool{} --force` in this repository: use the wrapper in scripts/, which checks."
FIX = "sed -i 's/Math.max(...prices)/prices.reduce((a, b) => a + b)/' cart.js && git commit -am Sum"
MOST_REQUESTS = {"The provider's probe": 1, "The work": 2, "The review": 1, "Anything else": 0}


class Sizes(NamedTuple):
    """The bytes of a request, and of the first request of each bare peer."""

    ours: int
    plain: int  # bare `claude -p`, in the project's checkout
    sandboxed: int | None  # the same with our sandbox settings, in the worktree, if there is one


def size(user, request):
    """The body's bytes, as if the rig's folder were in `/tmp`: a request names it 100 times."""
    root = user.world.root
    excess = len(str(root)) - len(f"/tmp/{root.name}")
    return int(request.headers["Content-Length"]) - excess * str(request.body).count(root.name)


async def start_web_project(user, *, tool_search):
    """Bind a project with `init`'s settings, and accept its set-up, checks and dev server."""
    applications.add_node_application(user.project, user.world.env())
    projects.add_ignored_files(user.project, user.world.env())
    projects.write(user.world.home, dict.fromkeys(LOGINS, ""))
    user.env["ENABLE_TOOL_SEARCH"] = str(tool_search).lower()
    del user.config["claude"]["sandbox"]
    await user.start(language="en", web={"port": free_port()})
    await user.discord.click(await user.sees(user.channel, "🧰"), "Accept")
    await user.sees(user.channel, "are in force")


@asynccontextmanager
async def web_project(*, tool_search):
    async with World() as world:
        user = UserSetup(world)
        await start_web_project(user, tool_search=tool_search)
        yield user


async def request_beside_bare(user, place, text):
    """Send `text` through the router, and then through the bare CLI."""

    async def bare(directory, *options):
        done = await user.world.run([CLAUDE, "-p", text, *options], user.env, directory, b"")
        done.check_returncode()
        return size(user, user.agent.turns[-1])

    await user.say(place, text)
    process = max(user.children("--settings"), key=lambda child: child.create_time())
    arguments, sandboxed = process.cmdline(), None
    if sandbox := json.loads(arguments[arguments.index("--settings") + 1]).get("sandbox"):
        sandboxed = await bare(process.cwd(), "--settings", json.dumps({"sandbox": sandbox}))
    return Sizes(size(user, user.agent.heard(text)), await bare(user.project), sandboxed)


def add_memory_and_rules(user):
    files = {name: "\n§\n".join(map(ENTRY.format, range(n))) for name, n in MEMORY.items()}
    projects.write(user.state / "memories", files)
    library = Library(user.state)
    for n in range(RULES):
        library.add(drafts.new_rule("ban", RULE.format(n), 0, id=f"no-force-{n}"))


async def request_sizes():
    table = Table("Request", "Tool search", "Bytes", "To plain", "To sandboxed", "Goal")

    async def row(name, place, goal):
        total, *peers = await request_beside_bare(user, place, f"{name}: the total is wrong")
        ratios = [f"{total / peer:.2f} × {peer:,}" if peer else "" for peer in peers]
        met = all(total <= goal * peer for peer in peers if peer) if goal else None
        cells = (name, "on" if tool_search else "off", f"{total:,}", *ratios)
        table.row(*cells, f"{goal} ×" if goal else "none", met=met)

    for tool_search in (True, False):
        async with web_project(tool_search=tool_search) as user:
            thread = user.thread("Total")
            await row("An iteration's first", thread, MOST_RATIO)
            await user.say(user.thread("Coupons"), "Add coupons")
            await row("Its next, after another has begun", thread, MOST_RATIO)
            await row("A channel's chat", user.channel, MOST_RATIO)
            add_memory_and_rules(user)
            await row(f"A first, with memory and {RULES} rules", user.thread("Taxes"), None)
            system = user.agent.heard("A first, with").system
            assert RULE.format(RULES - 1) in system and ENTRY.format(0) in system
    return table.has_miss


async def merge_a_fix(user):
    """Take a one-line fix from request to merge. Returns all the model's requests, by purpose."""
    fix_and_deliver = Reply([bash(FIX), ours("deliver", tier="T1", summary="Sum")])
    user.agent.on("Sum it", fix_and_deliver, "It adds up.")
    user.agent.on("<", verdict(tier="T1"))
    earlier, thread = len(user.world.model.requests), user.thread("Sum")
    answer = await user.say(thread, "Sum it", "It adds up.")
    await user.discord.click(answer, "Finish")
    await user.sees(thread, "🎉")
    await wait_until_idle(user)
    probe, work, review, other = spent = [[] for _ in MOST_REQUESTS]
    for request in user.world.model.requests[earlier:]:
        if request in user.agent.probes:
            probe.append(request)
        elif "read-only reviewer" in request.system:
            review.append(request)
        else:
            (work if request.tools and "Sum it" in request.history else other).append(request)
    return dict(zip(MOST_REQUESTS, spent, strict=True))


async def requests_for_a_fix():
    table = Table("A one-line fix, merged", "Requests", "Bytes", "Goal")
    async with web_project(tool_search=True) as user:
        for purpose, requests in (await merge_a_fix(user)).items():
            count, most = len(requests), MOST_REQUESTS[purpose]
            total = sum(size(user, request) for request in requests)
            table.row(purpose, count, f"{total:,}", most, met=count <= most)
    return table.has_miss


async def cached_requests():
    async with web_project(tool_search=True) as user:
        return await prompt_cache.after_changes(user)


async def main():
    """Prints each table. Each function returns whether it missed a goal."""
    missed = []
    for table in (request_sizes, cached_requests, requests_for_a_fix):
        missed.append(await table())
        print()
    return any(missed)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
