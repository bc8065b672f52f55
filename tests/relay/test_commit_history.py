"""Reading a real repository's history runs nothing, writes nothing and shows nothing private."""

import os
import subprocess
from pathlib import Path

import pytest

from relay.commit_history.query import HistoryQuery
from relay.host import HostError
from relay.local import LocalHost, Machine
from relay.workspace import Workspace


class Repository:
    def __init__(self, root, env, host):
        self.root, self._env, self._host = root, env, host
        root.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, **env):
        argv = ["git", "-c", "user.name=Li", "-c", "user.email=li@example.com", *arguments]
        subprocess.run(argv, cwd=self.root, env=self._env | env, check=True)

    def commit(self, message, files, day=1):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", message, GIT_COMMITTER_DATE=f"2026-01-0{day}T12:00:00Z")

    async def read(self, action, *arguments, package="", **options):
        project = str(self.root / package)
        workspace = Workspace(project, project, str(self.root.parent / "data/files/chat"))
        return await self._host.read_history(workspace, HistoryQuery(action, *arguments, **options))


@pytest.fixture
async def repo(tmp_path):
    env, root = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}, tmp_path / "shop"
    machine = Machine(tmp_path / "processes", tmp_path / "data", env, private=(root / "bot.toml",))
    async with LocalHost.open(machine) as host:
        repository = Repository(root, env, host)
        repository.commit("Start", {"登录.py": "plain\n"})
        yield repository


async def test_log_show_blame_and_diff_say_what_changed(repo):
    repo.commit("Hash passwords", {"登录.py": "hashed\n"}, day=3)
    recent = await repo.read("log", since="2026-01-02T00:00:00+08:00")
    assert "Hash passwords" in recent and "Start" not in recent
    assert "+plain" in await repo.read("show", "HEAD~1")
    assert "-plain\n+hashed" in await repo.read("diff", "HEAD~1..main", "登录.py")
    assert "(Li" in await repo.read("blame", path="登录.py")


async def test_no_program_that_the_repository_names_is_run(repo):
    repo.commit("Drivers", {".gitattributes": "* diff=x filter=x\n", "登录.py": "new\n"})
    (repo.root / "登录.py").write_text("uncommitted\n")
    for key in ("diff.external", "diff.x.textconv", "diff.x.command", "filter.x.clean"):
        repo.git("config", key, "touch ran; cat")
    repo.git("config", "core.fsmonitor", "touch ran; true")
    for action in ("log", "show", "blame", "diff"):
        assert await repo.read(action, "HEAD~1", "登录.py")
    assert not (repo.root / "ran").exists()


async def test_an_option_or_a_blob_is_no_revision_and_a_path_is_only_a_path(repo):
    for revision in ("--output=made", "HEAD..--output=made", "HEAD:登录.py", "HEAD^{tree}"):
        with pytest.raises(HostError, match=r"not a revision|no commit"):
            await repo.read("diff", revision)
    assert await repo.read("log", path="--output=made") == "No commits match."
    assert not list(Path(repo.root).glob("made*"))


async def test_private_files_are_left_out_even_once_renamed_or_deleted(repo):
    names = (".env", "api/.npmrc", "tls.pem", "local.yml", "bot.toml", "once.ini")
    files = {name: f"hunter2 in {name}\n" for name in names}
    files["deploy"] = "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n"
    repo.commit("Oops", files | {".worktreeinclude": "local.yml\n", "app.py": "public\n"})
    repo.git("mv", ".env", "notes.txt")
    repo.git("rm", "-q", "once.ini")
    repo.commit("Tidy", {".gitignore": "once.ini\n"})

    shown = await repo.read("show", "HEAD~1")
    assert "+public" in shown and "Private files left out: 6" in shown
    shown += await repo.read("show") + await repo.read("show", path="notes.txt")
    assert "hunter2" not in shown
    for name in ("./.env", "deploy"):
        with pytest.raises(HostError, match="is private"):
            await repo.read("blame", "HEAD~1", name)


async def test_a_package_sees_only_its_own_directory(repo):
    repo.commit("Both", {"web/a.js": "ours\n", "api/b.py": "theirs\n"})
    shown = await repo.read("show", package="web")
    assert "+ours" in shown and "theirs" not in shown
    assert "Start" not in await repo.read("log", package="web")
    with pytest.raises(HostError, match="outside the project"):
        await repo.read("blame", path="../api/b.py", package="web")


async def test_a_long_answer_comes_in_pages_that_miss_no_line(repo):
    repo.commit("Long", {"long.txt": "".join(f"line {n}\n" for n in range(800))})
    *first, more = (await repo.read("blame", path="long.txt")).split("\n")
    assert f"offset={len(first)}" in more
    rest = await repo.read("blame", path="long.txt", offset=len(first))
    assert len(first) + len(rest.split("\n")) == 800
