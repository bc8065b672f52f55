"""A push publishes what was listed, holds no known secret, and says why it was refused."""

import base64
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from relay.repo import Push, PushRefusal, RemoteLogin, SecretPlace
from relay.secrets import fingerprints
from tests import projects
from tests.relay.worktrees.test_checkpoints import opened

SECRET = "correct-horse-battery"
LOOKALIKE = "ghp_" + "a1B2" * 9


class Remote:
    """The site's project, with an `origin` that has its first commit."""

    def __init__(self, site):
        self.site, self.git, self.env = site, site.git, site.world.env()
        self.elsewhere = projects.add_remote(site.project, self.env)
        self.bare, self.repo = self.elsewhere.parent / "origin.git", site.host.repo

    def commit(self, files, message="Work"):
        return projects.commit(self.site.project, self.env, files, message)

    def refs(self):
        lines = self.git("for-each-ref", "--format=%(refname:short) %(objectname)", cwd=self.bare)
        return dict(map(str.split, lines.splitlines()))

    async def outgoing(self, login=None, **changes):
        project = str(self.site.project)
        push = replace(await self.repo.push_of(project, "main"), **changes)
        return await self.repo.outgoing(project, push, tuple(fingerprints.of(SECRET)), login)

    async def push(self, outgoing=None, login=None):
        outgoing = outgoing or await self.outgoing(login)
        return await self.repo.push(str(self.site.project), outgoing, login)


def hook(file, script):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@pytest.fixture
def remote(site):
    return Remote(site)


async def test_only_the_listed_commits_are_published(remote):
    first, second = remote.commit({"a": "1"}, "一"), remote.commit({"a": "2"}, "Two")
    listed = await remote.outgoing()
    remote.git("config", "push.followTags", "true")
    remote.git("tag", "-am", "Private", "v1")
    remote.commit({"a": "3"})
    assert [(c.id, c.subject) for c in listed.commits] == [(second, "Two"), (first, "一")]
    assert await remote.push(listed) is None
    assert remote.refs() == {"main": second}
    assert remote.git("rev-parse", "origin/main") == second
    assert (await remote.outgoing(commit=first)).is_published


async def test_a_secret_anywhere_in_the_history_refuses(remote):
    added = remote.commit({"conf/a.py": f"key = '{SECRET}'", "b.bin": f"\0{SECRET}\0"})
    said = remote.commit({"conf/a.py": "", "b.bin": ""}, f"Remove it\n\nIt was {SECRET}")
    named = remote.commit({f"keys/{SECRET}.txt": "x"})
    before = remote.refs()
    assert set((await remote.outgoing()).secrets) == {
        SecretPlace("file", added, "conf/a.py"),
        SecretPlace("file", added, "b.bin"),
        SecretPlace("message", said),
        SecretPlace("name", named, "keys"),
    }
    assert (await remote.push(), remote.refs()) == (PushRefusal("secret"), before)


async def test_env_files_are_known_and_a_lookalike_is_only_suspected(remote):
    (remote.site.project / ".env").write_text("API_KEY=from-the-env-file-1\n")
    commit = remote.commit({"a": "from-the-env-file-1", "b": LOOKALIKE})
    outgoing = await remote.outgoing()
    assert SecretPlace("file", commit, "a") in outgoing.secrets
    assert outgoing.suspects == (SecretPlace("file", commit, "b"),)


async def test_what_the_remote_holds_already_is_no_secret_until_it_is_taken_back(remote):
    start, leaked = remote.refs()["main"], remote.commit({"a": SECRET})
    remote.git("push", "--quiet")
    remote.commit({"a": f"{SECRET}\nmore"})
    assert (await remote.outgoing()).secrets == ()
    remote.git("update-ref", "refs/heads/main", start, cwd=remote.bare)
    assert SecretPlace("file", leaked, "a") in (await remote.outgoing()).secrets


async def test_a_new_branch_lists_its_own_commits_and_ci_files(remote):
    projects.move_remote(remote.elsewhere, remote.env, {".gitlab-ci.yml": "theirs"})
    commit = remote.commit({".github/workflows/ci.yml": "mine", "a": "1"})
    outgoing = await remote.outgoing(branch="topic", base="main")
    assert (outgoing.count, outgoing.tip) == (1, "")
    assert outgoing.ci_files == (".github/workflows/ci.yml",)
    assert await remote.push(outgoing) is None
    assert remote.refs()["topic"] == commit


async def test_a_remote_that_moved_is_never_overwritten(remote):
    remote.commit({"a": "1"})
    remote.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    listed = await remote.outgoing()
    theirs = projects.move_remote(remote.elsewhere, remote.env, {"b": "1"})
    assert (await remote.push(listed)).why == (await remote.outgoing()).why == "moved"
    assert remote.refs() == {"main": theirs}


@pytest.mark.parametrize(
    ("said", "why"), [("GH006: Protected branch update failed", "protected"), ("No", "rejected")]
)
async def test_the_servers_refusal_is_passed_on(remote, said, why):
    hook(remote.bare / "hooks/pre-receive", f"echo '{said}'; exit 1")
    remote.commit({"a": "1"})
    refusal = await remote.push()
    assert refusal.why == why
    assert said in refusal.detail


async def test_the_users_hook_can_refuse_and_never_sees_the_token(remote):
    hook(remote.site.project / ".git/hooks/pre-push", "echo $1; cat; env | grep Basic; exit 1")
    old, new = remote.refs()["main"], remote.commit({"a": "1"})
    refusal = await remote.push(login=RemoteLogin("https://forge.invalid", "the-token"))
    assert refusal == PushRefusal("hook", f"origin\nrefs/heads/main {new} refs/heads/main {old}")
    assert remote.refs() == {"main": old}


async def test_a_hook_that_the_commits_changed_is_not_run(remote):
    remote.git("config", "core.hooksPath", ".githooks")
    hook(remote.site.project / ".githooks/pre-push", "exit 0")
    remote.commit({".githooks/pre-push": "#!/bin/sh\nexit 1\n"})
    assert (await remote.outgoing()).skips_hook
    assert await remote.push() is None


async def test_the_token_goes_only_to_its_forge_and_a_refused_login_is_told(remote):
    seen = []

    async def refuse(request):
        seen.append(request.headers.get("Authorization"))
        return web.Response(status=401, headers={"WWW-Authenticate": "Basic"})

    app = web.Application()
    app.router.add_get("/{path:.*}", refuse)
    async with TestServer(app) as server:
        url = str(server.make_url("")).rstrip("/")
        remote.git("remote", "set-url", "--push", "origin", f"{url}/me/app.git")
        for forge in ("https://forge.invalid", url):
            assert (await remote.outgoing(RemoteLogin(forge, "the-token"))).why == "login"
    assert seen == [None, "Basic " + base64.b64encode(b"x-access-token:the-token").decode()]


async def test_a_branch_goes_where_git_would_push_it(remote):
    project, head = str(remote.site.project), remote.git("rev-parse", "HEAD")
    remote.git("branch", "--track", "topic", "origin/main")
    found = await remote.repo.push_of(project, "topic")
    assert found == Push(head, "origin", "topic", url=str(remote.bare))
    remote.git("remote", "add", "fork", str(remote.bare.with_name("missing.git")))
    remote.git("config", "remote.pushDefault", "fork")
    assert (await remote.repo.push_of(project, "main")).remote == "fork"
    assert (await remote.outgoing()).why == "unreachable"


async def test_a_pushed_branch_cannot_be_undone_even_in_a_single_branch_clone(remote):
    remote.git("remote", "set-branches", "origin", "main")
    workspace, base = await opened(remote.site, "one"), remote.refs()["main"]
    before = await remote.repo.checkpoint(workspace, "before")
    commit = projects.commit(Path(workspace.workdir), remote.env, {"a": "1"}, "Work")
    outgoing = await remote.outgoing(commit=commit, branch=workspace.branch, base="main")
    hook(remote.bare / "hooks/pre-receive", "exit 1")
    assert await remote.push(outgoing)
    assert await remote.repo.published(workspace, before, base) == ""
    hook(remote.bare / "hooks/pre-receive", "exit 0")
    assert await remote.push(outgoing) is None
    assert await remote.repo.published(workspace, before, base) == "pushed"
