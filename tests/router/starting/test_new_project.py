"""Making, cloning and binding projects from the chat."""

import asyncio
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from router.commands.starting import parsing
from router.commands.starting.notices import NewProjectAsked, NewProjectRefused, ProjectExists
from router.model.notices import Bound, Unknown

CREATED = ["NewProjectNews.created", "Bound"]
CLONED = ["NewProjectNews.cloning", "NewProjectNews.cloned", "Bound"]


class _Forge(SimpleHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith("/private"):
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def forge(disk):
    """A loopback server with `blog.git`, `empty.git` and a `private.git` that wants a login."""
    (served := disk.top / "served").mkdir()
    disk.git(served, "clone", "--quiet", "--bare", disk.shop, "blog.git")
    disk.git(served, "init", "--quiet", "--bare", "--initial-branch=main", "empty.git")
    for name in ("blog.git", "empty.git"):
        disk.git(served / name, "update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Forge, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def test_a_new_project_has_a_first_commit_and_is_bound(disk, unbound):
    assert await unbound.ask("新建項目「博客」。") == CREATED

    made = disk.root / "博客"
    assert unbound.last(Bound).path == str(made)
    assert disk.git(made, "log", "--format=%an %D") == "Dev HEAD -> main"
    assert disk.git(made, "status", "--porcelain") == ""


async def test_a_crash_before_the_binding_is_stored_does_not_make_the_name_taken(harness, unbound):
    message = unbound.message("new project blog")
    await harness.host.create_project("blog", "", message.id)

    await harness.receive(message)

    assert unbound.unread() == CREATED


async def test_a_clone_is_named_after_its_url_and_an_empty_one_gets_a_commit(disk, unbound, forge):
    assert await unbound.ask(f"new project <{forge}/blog.git>") == CLONED
    assert (disk.root / "blog/a.txt").read_text() == "first\n"

    assert await unbound.ask(f"new project notes {forge}/empty.git confirm") == CLONED
    assert disk.git(disk.root / "notes", "ls-tree", "--name-only", "main") == "README.md"


async def test_a_private_clone_asks_nobody_and_leaves_nothing(disk, unbound, forge):
    (asker := disk.top / "ask").write_text(f"#!/bin/sh\ntouch {disk.top}/asked\n")
    asker.chmod(0o755)
    disk.git(disk.top, "config", "--global", "core.askPass", str(asker))

    replies = await unbound.ask(f"new project x {forge}/private.git")

    assert replies[-1] == "NewProjectRefused.needs_login"
    assert disk.projects() == ["shop"] and not (disk.top / "asked").exists()


async def test_a_failed_clone_can_be_tried_again(disk, unbound, forge):
    assert (await unbound.ask(f"new project {forge}/late.git"))[-1].endswith("clone_failed")
    (disk.top / "served/blog.git").rename(disk.top / "served/late.git")

    await unbound.press(*unbound.last(NewProjectRefused).actions)

    assert unbound.unread() == CLONED


async def test_a_credential_is_neither_stored_nor_used(harness, disk, unbound, forge, caplog):
    host = forge.removeprefix("http://")
    urls = [f"http://{who}@{host}/blog.git" for who in ("me:hunter2", "hunter2", "me:a/hunter2")]
    urls += [f"{forge}/blog.git?access_token=hunter2", f"ssh://me:hunter2@{host}/blog.git"]
    for place in (unbound, harness.channel, harness.thread()):
        for url in urls:
            assert await place.ask(f"新建项目 x {url}") == ["NewProjectRefused.credential"], url

    stored = b"".join(file.read_bytes() for file in disk.top.glob("router.db*"))
    assert b"hunter2" not in stored and "hunter2" not in caplog.text + repr(harness.surface.posts)
    assert disk.projects() == ["shop"] and harness.host.runs == []


async def test_unsafe_names_and_urls_are_refused(disk, unbound):
    for name in ("../x", "a/b", ".git", "-x", "a;b", "x" * 51):
        assert await unbound.ask(f"new project {name}") == ["NewProjectRefused.bad_name"], name
    for url in (disk.shop, f"file://{disk.shop}", "ext::true", "--bare"):
        assert await unbound.ask(f"new project x {url}") == ["NewProjectRefused.bad_url"], url
    assert await unbound.ask("new project") == ["Misused"]
    assert disk.projects() == ["shop"]


@pytest.mark.parametrize("url", ["git@host.test:me/x.git", "ssh://git@host.test:2222/me/x.git"])
def test_an_ssh_user_is_no_credential(url):
    assert parsing.parse(f" {url}") == parsing.ProjectRequest("x", url)
    assert parsing.is_safe_url(url) and not parsing.holds_secret(f" x {url}", str)


async def test_an_existing_directory_is_refused_and_can_be_bound(disk, unbound):
    assert await unbound.ask("new project SHOP") == ["ProjectExists"]

    await unbound.press(*unbound.last(ProjectExists).actions)

    assert unbound.last(Bound).project == "shop" and disk.projects() == ["shop"]


async def test_a_bound_channel_asks_first_even_across_a_restart(harness, disk):
    channel = harness.channel
    assert await channel.ask("新建项目 blog") == ["NewProjectAsked"]
    assert disk.projects() == ["shop"]
    create, send = channel.last(NewProjectAsked).actions
    await harness.restart(crash=True)

    await channel.press(create)

    assert channel.unread() == CREATED
    assert (await channel.press(send)).why == "answered_already"


async def test_words_that_were_a_request_go_to_claude_as_typed(harness, disk):
    channel = harness.channel
    await channel.say("新建项目文档")
    await channel.press(channel.last(NewProjectAsked).actions[1])
    await harness.thread().say("新建项目 blog")
    sentences = ["新建项目文档，写清楚部署步骤", "new project ideas for Q3"]
    for text in sentences:
        await channel.say(text)

    assert harness.host.texts == ["新建项目文档", "新建项目 blog", *sentences]
    assert disk.projects() == ["shop"]


async def test_binding_an_unknown_name_offers_to_make_it(disk, unbound):
    await unbound.say("绑定项目 blog")

    await unbound.press(unbound.last(Unknown).actions[-1])

    assert unbound.last(Bound).path == str(disk.root / "blog")


async def test_a_package_is_bound_by_its_path_and_keeps_its_parents_limits(harness, disk):
    await harness.restart(projects={"shop": {"permission_mode": "plan", "setup": "true"}})
    await harness.channel.say("绑定项目 Shop／packages/WEB/")
    await harness.channel.say("!config dev true")
    await harness.thread().say("go")

    name = harness.channel.last(Bound).project
    settings = harness.router.app.settings.project(name)
    assert (name, settings.permission_mode, settings.setup) == ("shop:packages:web", "plan", "")
    assert harness.host.runs[0].spec.cwd.endswith("-login/packages/web")
    assert await harness.channel.ask(f"bind project {name}") == ["Bound"]


@pytest.mark.parametrize("typed", ["shpo", ""])
async def test_a_mistyped_or_missing_name_is_put_right_with_a_tap(disk, unbound, typed):
    await unbound.say(f"bind project {typed}")
    await unbound.press(unbound.last(Unknown).actions[0])
    assert unbound.last(Bound).project == "shop"


async def test_a_path_cannot_leave_its_project(disk, unbound):
    (disk.shop / "out").symlink_to(disk.home)
    for path in ("shop/../shop", "shop/.git", "shop/out", "shop/a.txt", "shop/nope"):
        assert await unbound.ask(f"bind project {path}") == ["Unknown.project"], path
        assert unbound.last(Unknown).actions == ()


async def test_stop_cancels_a_clone_and_leaves_nothing(harness, disk, unbound):
    reached, ended = asyncio.Event(), asyncio.Event()

    async def never_answer(reader, writer):
        reached.set()
        await reader.read()
        writer.close()
        ended.set()

    async with await asyncio.start_server(never_answer, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/slow.git"
        await harness.router.receive(unbound.message(f"new project {url}"))
        await reached.wait()
        await harness.router.receive(unbound.message("stop"))
        await harness.skip(2)
        await ended.wait()

    assert unbound.unread() == ["NewProjectNews.cloning", "Stopped"]
    assert disk.projects() == ["shop"]


@pytest.mark.parametrize(
    ("settings", "author"),
    [
        ("", "Hermes Router <"),
        ("name = Dev", "Dev <"),
        ("email = d@e.invalid", "Hermes Router <d@e"),
    ],
)
async def test_what_git_lacks_of_an_identity_is_supplied(disk, unbound, settings, author):
    # Empty values keep git from deriving them from this machine's user and host names.
    (disk.home / ".gitconfig").write_text(f"[user]\nname =\nemail =\n{settings}\n")
    assert await unbound.ask("new project blog") == CREATED

    assert disk.git(disk.root / "blog", "log", "--format=%an <%ae>").startswith(author)
    assert "Hermes" not in (disk.root / "blog/.git/config").read_text()


async def test_where_git_may_not_guess_an_identity_nothing_is_made_until_it_is_set(disk, unbound):
    settings = disk.home / ".gitconfig"
    with_identity = settings.read_text()
    settings.write_text("[user]\nuseConfigOnly = true\n")
    assert await unbound.ask("new project blog") == ["NewProjectRefused.no_identity"]
    assert disk.projects() == ["shop"]

    settings.write_text(with_identity)
    await unbound.press(*unbound.last(NewProjectRefused).actions)

    assert unbound.unread() == CREATED
