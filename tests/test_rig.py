"""The rig, as the real discord.py sees it."""

import asyncio
import contextlib
import io
import json
import os
import signal
import subprocess
import sys

import aiohttp
import discord as dpy
import pytest

from tests.rig import CLAUDE, DiscordServer, ModelRequest, Proxy, World, redirect, text, until
from tests.rig.discord_limits import ApiError
from tests.rig.fork_server import ForkServer
from tests.rig.proxy import destination
from tests.rig.world import PYTHON_ENV


class Client(dpy.Client):
    def __init__(self, **options):
        intents = dpy.Intents(guilds=True, guild_messages=True, message_content=True)
        super().__init__(intents=intents, guild_ready_timeout=0.01, **options)
        self.heard = asyncio.Queue()

    async def on_message(self, message):
        self.heard.put_nowait(message)

    async def hear(self, said):
        async with asyncio.timeout(5):
            while (message := await self.heard.get()).id != said.id:
                pass
        return message


@contextlib.asynccontextmanager
async def connected(discord, **options):
    async with Client(**options) as client:
        await client.login(discord.token)
        running = asyncio.create_task(client.connect())
        try:
            await until(client.is_ready, 5)
            yield client
        finally:
            running.cancel()


@pytest.fixture
async def discord():
    async with DiscordServer() as server:
        with redirect(server):
            yield server
    assert not server.rest.unknown_routes


@pytest.fixture
def channel(discord):
    return discord.add_channel("project")


@pytest.fixture
def thread(discord, channel):
    return discord.open_thread(channel, "login")


@pytest.fixture
async def client(discord, thread):
    async with connected(discord) as client:
        yield client


async def refusal(request):
    with pytest.raises(dpy.HTTPException) as caught:
        await request
    return caught.value.status, caught.value.code


def upload(data=b"x"):
    return dpy.File(io.BytesIO(data), "a.bin")


async def test_the_proxy_carries_everything_and_survives_a_restart(discord, channel):
    async with Proxy() as proxy, connected(discord, proxy=proxy.url) as client:
        here, big = client.get_channel(channel.id), bytes(3_000_000)
        await here.send("one")
        sent = await here.send(file=upload(big))
        assert await sent.attachments[0].read() == big
        assert proxy.seen.count(f"POST /api/v10/channels/{channel.id}/messages") == 2
        assert {"GET /gateway", f"GET /attachments/{sent.attachments[0].id}"} <= set(proxy.seen)
        assert len(proxy.seen) == len(discord.rest.calls) + 1

        await proxy.stop()
        missed = discord.say(channel, "missed")
        await until(lambda: client.ws.socket.closed, 5)
        with pytest.raises(aiohttp.ClientProxyConnectionError):
            await here.send("lost")
        await proxy.start()
        await client.hear(missed)
        await here.send("back")
        assert discord.gateway.resumed and not discord.direct


async def test_a_request_that_skips_the_proxy_is_listed(discord, client):
    assert {"GET /api/v10/users/@me", "GET /gateway"} <= set(discord.direct)


async def test_the_proxy_goes_only_to_plain_loopback(discord):
    assert destination("ws://localhost:81/gateway") == ("127.0.0.1", 81)
    assert destination("http://127.0.0.1.example.invalid/") is None
    assert destination("http://127.0.0.1@example.invalid/") is None
    async with Proxy() as proxy, aiohttp.ClientSession() as http:
        with pytest.raises(aiohttp.ClientHttpProxyError, match="403"):
            await http.get(discord.url.replace("http", "https"), proxy=proxy.url)
    assert proxy.seen == [f"CONNECT {discord.url.removeprefix('http://')}"]


async def test_the_proxy_follows_a_connection_past_a_refused_upgrade_and_chunks(discord):
    async def chunks():
        yield b"{"
        yield b"}"

    discord.gateway.offline = True
    async with Proxy() as proxy, aiohttp.ClientSession(proxy=proxy.url) as http:
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await http.ws_connect(f"{discord.url}/gateway")
        for _ in range(2):
            async with http.post(f"{discord.url}/api/v10/x", data=chunks()) as answer:
                assert (await answer.json())["message"] == "401: Unauthorized"
    assert proxy.seen == ["GET /gateway", "POST /api/v10/x", "POST /api/v10/x"]
    assert len(discord.gateway.attempts) == 1 and not discord.direct


async def test_a_silent_gateway_is_given_up_and_resumed(discord, channel):
    discord.gateway.heartbeat_ms = 50
    async with connected(discord, heartbeat_timeout=0.5) as client:
        await asyncio.sleep(0.6)
        assert len(discord.gateway.attempts) == 1
        discord.gateway.silence()
        await client.hear(discord.say(channel, "missed"))
        assert (len(discord.gateway.attempts), len(discord.gateway.resumed)) == (2, 1)


async def test_disallowed_intents_show_in_the_application_and_at_identify(discord):
    discord.gateway.disallow_intents = True
    async with Client() as client:
        with pytest.raises(dpy.PrivilegedIntentsRequired):
            await client.start(discord.token)
        assert not client.application.flags.gateway_message_content_limited


async def test_requests_fail_hang_and_heal(discord, thread, client):
    here, rest = client.get_channel(thread.id), discord.rest
    rest.fail(1, 429, "POST", retry_after=0.1)
    sent = await here.send("late", file=upload())
    assert rest.calls[-2].status == 429 and rest.calls[-1].at - rest.calls[-2].at >= 0.1
    rest.fail(1, 400, "PATCH", code=30046)
    assert await refusal(sent.edit(content="new")) == (400, 30046)
    rest.fail(1, 0, "POST", applied=True)
    with pytest.raises(aiohttp.ServerDisconnectedError):
        await here.send("cut")
    rest.hang(1, "POST")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(here.send("hung"), 0.1)
    assert [m.content for m in discord.bot_messages(thread)] == ["late", "cut"]
    rest.fail(99, 503, "GET /attachments/")
    assert await refusal(sent.attachments[0].read()) == (503, 0)
    rest.heal()
    assert await sent.attachments[0].read() == b"x"


@pytest.mark.parametrize(
    ("name", "act", "code"),
    [
        ("send_messages", lambda m: m.channel.parent.send("x"), 50013),
        ("send_messages_in_threads", lambda m: m.channel.send("x"), 50013),
        ("attach_files", lambda m: m.channel.send(file=upload()), 50013),
        ("add_reactions", lambda m: m.add_reaction("👀"), 50013),
        ("manage_threads", lambda m: m.channel.edit(archived=True), 50013),
        ("create_private_threads", lambda m: m.channel.parent.create_thread(name="x"), 50013),
        (
            "create_public_threads",
            lambda m: m.channel.parent.create_thread(name="x", type=m.channel.type),
            50013,
        ),
        ("view_channel", lambda m: m.fetch(), 50001),
    ],
)
async def test_a_denied_permission_is_seen_and_enforced(discord, thread, client, name, act, code):
    discord.deny(thread.parent, name)
    message = await client.hear(discord.say(thread, "hi"))
    assert not getattr(message.channel.permissions_for(message.guild.me), name)
    assert await refusal(act(message)) == (403, code)
    discord.allow(thread.parent)
    await client.hear(discord.say(thread, "again"))
    assert getattr(message.channel.permissions_for(message.guild.me), name)
    await act(message)


async def test_one_thread_can_be_denied_alone(discord, channel, thread, client):
    discord.say(thread, "hi")
    discord.deny(thread, "read_message_history")
    discord.deny(thread, "send_messages_in_threads")
    here = client.get_channel(thread.id)
    assert [m async for m in here.history()] == []
    assert await refusal(here.send("x")) == (403, 50013)
    assert [m async for m in here.parent.history()]


async def test_a_user_edits_renames_and_deletes(discord, thread, client):
    said = discord.say(thread, "one")
    message = await client.hear(said)
    discord.edit(said, "two")
    discord.redeliver(said)
    await client.hear(said)
    assert message.content == "two" and message.edited_at
    discord.rename(thread, "logout")
    notice = await client.hear(thread.history()[-1])
    assert (notice.type.value, notice.content, notice.channel.name) == (4, "logout", "logout")
    discord.delete(said)
    assert await refusal(message.fetch()) == (404, 10008)
    discord.delete(thread)
    await until(lambda: client.get_channel(thread.id) is None, 5)
    assert await refusal(notice.fetch()) == (404, 10003)


async def test_forwards_voice_and_stickers_arrive_without_content(discord, channel, thread, client):
    original = discord.say(channel, "look", attachments={"a.txt": b"A"})
    forward = await client.hear(discord.forward(thread, original))
    discord.edit(original, "changed")
    [snapshot] = (await forward.fetch()).message_snapshots
    assert (forward.content, forward.reference.type.value, snapshot.content) == ("", 1, "look")
    assert await snapshot.attachments[0].read() == b"A"
    voice = await client.hear(discord.say(thread, "", voice=True))
    assert voice.flags.voice and voice.attachments[0].is_voice_message()
    assert (await client.hear(discord.say(thread, "", sticker="wave"))).stickers[0].name == "wave"


async def test_attachments_repeat_lack_types_and_expire(discord, thread, client):
    odd = discord.file("3f.pdf", b"3", content_type=None, title="报告")
    said = discord.say(thread, "", attachments=[("a.png", b"1"), ("a.png", b"2"), odd])
    message = await client.hear(said)
    described = [(a.content_type, a.title) for a in message.attachments]
    assert described == [("image/png", None), ("image/png", None), (None, "报告")]
    discord.expire_urls()
    assert await refusal(message.attachments[0].read()) == (404, 0)
    assert [await a.read() for a in (await message.fetch()).attachments] == [b"1", b"2", b"3"]


async def test_an_old_message_sorts_first_and_is_not_the_last(discord, thread, client):
    new = discord.say(thread, "new")
    old = await client.hear(discord.say(thread, "old", age=3600))
    assert (dpy.utils.utcnow() - old.created_at).total_seconds() == pytest.approx(3600, abs=5)
    assert [m.content async for m in old.channel.history()] == ["new", "old"]
    assert [t.last_message_id for t in await old.guild.active_threads()] == [new.id]
    discord.archive(thread)
    assert [t.last_message_id async for t in old.channel.parent.archived_threads()] == [new.id]


async def test_a_forum_holds_only_posts(discord, client):
    forum = discord.add_forum("ideas")
    post = discord.post(forum, "title", "body")
    first = await client.hear(post)
    assert (first.content, first.channel.id, first.channel.name) == ("body", post.id, "title")
    assert isinstance(first.channel.parent, dpy.ForumChannel)
    assert (await client.fetch_channel(forum.id)).last_message_id == post.id
    assert await refusal(client.get_partial_messageable(forum.id).send("x")) == (400, 40058)
    with pytest.raises(ApiError):
        discord.say(forum, "x")
    own, message = await first.channel.parent.create_thread(name="mine", content="text")
    assert own.id == message.id


async def test_autocomplete_returns_the_values_offered(discord, channel, client):
    tree = dpy.app_commands.CommandTree(client)

    @tree.command()
    async def bind(interaction: dpy.Interaction, host: str, path: str):
        await interaction.response.send_message(f"{host}:{path}")

    @bind.autocomplete("path")
    async def paths(interaction, typed):
        return [dpy.app_commands.Choice(name="x", value=f"{interaction.namespace.host}/{typed}c")]

    await tree.sync()
    assert await discord.autocomplete(channel, "bind", host="a", path="b") == ["a/bc"]
    discord.deny(channel, "send_messages")  # an interaction's answer needs no permission
    assert (await discord.slash(channel, "bind", host="a", path="b")).original.content == "a:b"


def test_history_is_all_the_user_has_said():
    result = {"type": "tool_result", "content": "out"}
    turns = [("user", "one"), ("assistant", "no"), ("user", [result, text("two")])]
    body = {"messages": [{"role": role, "content": content} for role, content in turns]}
    assert ModelRequest(body, {}, 0).history == ["one", "two"]


async def test_a_world_can_commit_and_has_the_real_claude():
    async with World() as world:
        for argv in (["git", "init"], ["git", "commit", "--allow-empty", "-m", "x"]):
            subprocess.run(argv, env=world.env(), cwd=world.work, check=True)
        assert b"Claude Code" in subprocess.check_output([CLAUDE, "--version"], env=world.env())


REPORTER = """\
import json, os, sys, tempfile
was_imported = "discord" in sys.modules
import discord
own = [sys.argv[1:], dict(os.environ), os.getcwd(), tempfile.gettempdir(), sys.stdin.read()]
own += [os.getppid(), os.getsid(0) == os.getpid(), discord.http.Route.BASE]
print(json.dumps([was_imported, *own]))
print("last words", file=sys.stderr)
sys.exit(3) if sys.argv[1] == "exit" else os.kill(os.getpid(), 9)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")
async def test_a_fork_starts_and_ends_as_a_process_of_its_own(tmp_path):
    program = str(tmp_path / "reporter.py")
    (tmp_path / "reporter.py").write_text(REPORTER)
    with ForkServer(program, ["discord"], PYTHON_ENV) as forks:
        for end, status in (("exit", 3), ("kill", -signal.SIGKILL)):
            async with World() as world:
                world.forks = forks
                done = await world.run([program, end], {end: "1"}, world.work, b"input")
            place = [str(world.work), str(world.tmp)]
            own = [[end], world.env({end: "1"}), *place, "input", os.getpid(), True]
            assert json.loads(done.stdout) == [True, *own, f"{world.discord.url}/api/v10"]
            assert (done.returncode, done.stderr) == (status, b"last words\n")
        assert not forks.can_start([program], world.env({"TZ": "Asia/Shanghai"}))


async def test_a_redirect_is_undone():
    before = dpy.http.Route.BASE, dpy.gateway.DiscordWebSocket.DEFAULT_GATEWAY
    async with DiscordServer() as server:
        with redirect(server):
            assert dpy.http.Route.BASE.startswith(server.url)
    assert before == (dpy.http.Route.BASE, dpy.gateway.DiscordWebSocket.DEFAULT_GATEWAY)
