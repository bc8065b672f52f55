"""Fetching a base's upstream: what it changes, and how it fails."""

import base64
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from relay.git.local_repo import LocalGitRepo
from relay.processes.spawn import Processes
from relay.repo import RemoteLogin

COMMIT = "git -c user.name=U -c user.email=u@example.invalid commit -q --allow-empty -m work"


class Clone:
    def __init__(self, root):
        self.root, self.path = root, root / "clone"
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(root)}
        self.sh(f"git init -qb main team; cd team; {COMMIT}; git clone -q . ../clone", "")

    def sh(self, script, folder="clone"):
        options = {"cwd": self.root / folder, "env": self.env, "text": True}
        return subprocess.check_output(["sh", "-ec", script], **options).strip()

    async def fetch(self, base="main", seconds=60, login=None):
        return await self.repo.fetch_upstream(str(self.path), base, seconds, login)


@pytest.fixture
async def clone(tmp_path):
    clone = Clone(tmp_path)
    async with Processes.open(tmp_path / "processes", clone.env) as processes:
        clone.repo = LocalGitRepo(processes)
        yield clone


async def test_a_fetch_moves_one_ref_and_runs_no_hook(clone):
    clone.sh(f"{COMMIT}; git tag v1; git branch other", "team")
    hook = ".git/hooks/reference-transaction"
    clone.sh(f"git tag mine; printf '#!/bin/sh\\ntouch ran' > {hook}; chmod +x {hook}")
    clone.sh("git config fetch.prune true; git config fetch.pruneTags true")
    refs = clone.sh("git for-each-ref --format='%(refname)'")

    found = await clone.fetch()
    assert (found.name, found.behind, found.leads, found.fault) == ("origin/main", 1, True, None)
    assert clone.sh("git for-each-ref --format='%(refname)'") == refs
    assert not (clone.path / "ran").exists() and not (clone.path / ".git/FETCH_HEAD").exists()


async def test_only_a_branch_that_tracks_a_remote_has_an_upstream(clone):
    clone.sh("git branch --no-track plain; git branch -qt local main; git branch -qt a/b @{u}")
    for base in ("plain", "local", "a", "missing", clone.sh("git rev-parse HEAD")):
        assert await clone.fetch(base) is None


async def test_a_deleted_branch_is_a_fault_but_one_that_was_never_pushed_is_not(clone):
    clone.sh("git branch -m renamed", "team")
    assert (await clone.fetch()).fault == "gone"
    clone.sh("git update-ref -d refs/remotes/origin/main")
    assert (await clone.fetch()).fault is None


async def test_a_remote_that_hangs_is_given_up_on(clone):
    clone.sh("git config remote.origin.uploadpack 'sleep 600;:'")
    found = await clone.fetch(seconds=0.2)
    assert found.fault == "failed" and "timed out" in found.detail


async def test_a_login_is_never_asked_for_and_a_token_goes_only_to_its_forge(clone):
    seen = []

    async def refuse(request):
        seen.append(request.headers.get("Authorization", ""))
        return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})

    app = web.Application()
    app.router.add_get("/{path:.*}", refuse)
    async with TestServer(app) as server:
        url = f"http://127.0.0.1:{server.port}"
        clone.sh(f"git remote set-url origin {url}/o/r; git config core.askPass 'touch asked'")
        found = await clone.fetch(login=RemoteLogin("https://forge.invalid", "s3cret-token"))
        assert (found.fault, found.url, seen) == ("needs_login", f"{url}/o/r", [""])
        found = await clone.fetch(login=RemoteLogin(url, "s3cret-token"))
    assert base64.b64decode(seen[-1].split()[1]).endswith(b":s3cret-token")
    assert "s3cret" not in repr(found) and "askpass" not in found.detail
