"""Projects and worktrees, with real git."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from relay.host import HostError, TooLargeError
from relay.workspace import Workspace

NAME = "2026-08-28-denglu"
BRANCH = f"iteration/{NAME}"


def write(root, files):
    for name, content in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_text(content)


@pytest.fixture
async def workspace(site):
    """Not yet opened, in a project with an ignored `.env` that its worktrees are to have."""
    ignored = ".env\nconfig/\n*.log\n"
    write(site.project, {".gitignore": ignored, ".worktreeinclude": ".env*\nconfig/\n"})
    site.commit("Ignore")
    write(site.project, {".env": "KEY=hunter2", "config/本地.json": "{}", "debug.log": ""})
    survey = await site.host.project_info(str(site.project))
    workdir, files = f"{survey.data}/worktrees/{NAME}", f"{survey.data}/files/{NAME}"
    return Workspace(str(site.project), workdir, files, NAME, BRANCH, survey.base)


@pytest.fixture
async def tree(site, workspace):
    await site.host.open_workspace(workspace)
    return Path(workspace.workdir)


async def test_projects_are_the_directories_under_the_roots_and_no_link_leads_out(site):
    work, second, outside = site.world.work, site.world.root / "second", site.world.home
    for directory in (work / ".hidden", work / "商城", second / "shop", second / "blog"):
        directory.mkdir(parents=True)
    (work / "notes.txt").touch()
    for name, target in {"out": outside, "alias": site.project, "loop": work / "loop"}.items():
        (work / name).symlink_to(target)
    await site.reopen(project_roots=(work, second, site.world.root / "absent"))
    expected = {"shop": site.project, "alias": site.project, "商城": work / "商城"}
    expected["blog"] = second / "blog"
    assert await site.host.projects() == {k: str(v.resolve()) for k, v in expected.items()}


async def test_a_worktree_has_its_branch_and_settings_and_the_checkout_stays_clean(site, workspace):
    write(site.project, {"README.md": "mine", f"features/{NAME}/REQ.md": "old work"})
    before = site.git("status", "--porcelain")
    await site.host.open_workspace(workspace)
    tree = Path(workspace.workdir)
    assert site.git("branch", "--show-current", cwd=tree) == BRANCH
    assert (tree / "README.md").read_text() == "# shop\n"
    assert (tree / f"features/{NAME}/REQ.md").read_text() == "old work"
    assert (tree / ".env").read_text() == "KEY=hunter2" and (tree / "config/本地.json").exists()
    assert not (tree / "debug.log").exists()
    write(site.project, {".cc/STATE.md": "", ".claude/worktrees/agent/file": ""})
    assert site.git("status", "--porcelain") == before
    survey = await site.host.project_info(workspace.project)
    assert (survey.base, survey.adoptable, set(survey.taken)) == ("main", (NAME,), {NAME})

    (tree / ".env").unlink()
    await site.host.open_workspace(workspace)
    assert not (tree / ".env").exists()


async def test_a_committed_link_leads_no_private_file_out_of_a_worktree(site, workspace, tree):
    (elsewhere := site.world.root / "elsewhere").mkdir()
    shutil.rmtree(tree / "config")
    (tree / "config").symlink_to(elsewhere)
    site.commit("Link", cwd=tree)
    trial = workspace.at(site.git("rev-parse", BRANCH), "check")
    await site.host.open_workspace(trial)
    assert Path(trial.root, "config").is_symlink() and not list(elsewhere.iterdir())


@pytest.mark.parametrize("crash", ["after the branch", "in the checkout", "before the copies"])
async def test_opening_is_finished_after_a_crash(site, workspace, crash):
    site.git("branch", BRANCH)
    if crash != "after the branch":
        half = ["--no-checkout", "--lock"] if crash == "in the checkout" else []
        site.git("worktree", "add", "--quiet", *half, workspace.workdir, BRANCH)
    await site.host.open_workspace(workspace)
    assert site.git("status", "--porcelain", cwd=workspace.workdir) == ""
    assert Path(workspace.workdir, ".env").exists()


async def test_a_worktree_deleted_by_hand_comes_back_with_its_commits(site, workspace, tree):
    write(tree, {"login.py": "pass"})
    site.commit("Log in", cwd=tree)
    shutil.rmtree(tree)
    await site.host.open_workspace(workspace)
    assert (tree / "login.py").exists()


async def test_a_detached_head_is_a_base_too(site, workspace):
    site.git("switch", "--quiet", "--detach", "HEAD~")
    base = (await site.host.project_info(workspace.project)).base
    await site.host.open_workspace(replace(workspace, base=base))
    assert base == site.git("rev-parse", "HEAD", cwd=workspace.workdir)
    assert base == site.git("rev-parse", "main~")


@pytest.mark.parametrize("kind", ["no repository", "no commit", "inside another"])
async def test_a_directory_with_no_commit_of_its_own_works_in_place(site, kind):
    plain = (site.project if kind == "inside another" else site.world.work) / "plain"
    plain.mkdir()
    if kind == "no commit":
        site.git("init", "--quiet", cwd=plain)
    survey = await site.host.project_info(str(plain))
    assert survey.base == ""
    workspace = Workspace(str(plain), str(plain), f"{survey.data}/files", NAME)
    await site.host.open_workspace(workspace)
    await site.host.close_workspace(workspace)
    assert (plain / "features" / NAME).is_dir() and await site.host.diff(workspace) is None


async def test_a_project_that_is_gone_or_a_branch_in_use_is_named(site, workspace):
    with pytest.raises(HostError, match=r"No such directory: .*gone"):
        await site.host.project_info(str(site.world.work / "gone"))
    site.git("switch", "--quiet", "--create", BRANCH)
    with pytest.raises(HostError, match=BRANCH):
        await site.host.open_workspace(workspace)


async def test_setup_runs_until_it_succeeds_and_again_in_a_new_worktree(site, workspace, tree):
    failed = await site.host.set_up(workspace, "echo out; echo why >&2; exit 3", confined=False)
    assert (failed.code, failed.output) == (3, "out\nwhy")
    assert (await site.host.set_up(workspace, "cat .env", confined=False)).output == "KEY=hunter2"
    assert await site.host.set_up(workspace, "cat .env", confined=False) is None
    await site.host.close_workspace(workspace)
    await site.host.open_workspace(workspace)
    assert (await site.host.set_up(workspace, "true", confined=False)).code == 0


async def test_a_clean_worktree_is_removed_and_its_branch_kept(site, workspace, tree):
    write(tree, {"login.py": "pass", "build.log": "ignored"})
    site.commit("Log in", cwd=tree)
    for _ in range(2):
        await site.host.close_workspace(workspace)
    assert not tree.exists() and site.git("show", f"{BRANCH}:login.py") == "pass"


@pytest.mark.parametrize(
    "name", ["README.md", "new.py", ".env", "config/new.json", f"features/{NAME}/notes.log"]
)
async def test_a_file_that_exists_nowhere_else_outlasts_an_archive(site, workspace, tree, name):
    write(tree, {name: "the only copy"})
    await site.host.close_workspace(workspace)
    assert tree.exists() == (name in ("README.md", "new.py"))
    await site.host.open_workspace(workspace)
    assert (tree / name).read_text() == "the only copy"


async def test_a_worktree_with_a_commit_on_no_branch_is_kept(site, workspace, tree):
    site.git("switch", "--quiet", "--detach", cwd=tree)
    site.git("commit", "--quiet", "--allow-empty", "-m", "Adrift", cwd=tree)
    await site.host.close_workspace(workspace)
    assert tree.exists()


async def test_the_diff_has_all_of_the_iterations_changes_and_no_secret(site, workspace, tree):
    assert (await site.host.diff(workspace)).files == ()
    write(site.project, {"later.py": "on main"})
    site.commit("Go on")
    write(tree, {"committed.py": "one"})
    site.commit("One", cwd=tree)
    write(tree, {"README.md": "two", "登录.py": "three", ".env.prod": "KEY=hunter2"})
    site.git("init", "--quiet", "nested", cwd=tree)
    before = site.git("status", "--porcelain", cwd=tree)
    diff = await site.host.diff(workspace)
    assert [file.path for file in diff.files] == ["README.md", "committed.py", "登录.py"]
    assert all(f"+{word}" in diff.patch for word in ("one", "two", "three"))
    assert "hunter2" not in diff.patch and "later.py" not in diff.patch
    assert site.git("status", "--porcelain", cwd=tree) == before


async def test_attachments_get_safe_distinct_names_outside_the_tree(site, workspace):
    names = {
        "需求 文档（１）.pdf": "需求_文档_1.pdf",
        "../../.bashrc": "file.bashrc",
        "C:\\Users\\me\\a.txt": "C_Users_me_a.txt",
        "😀.png": "file.png",
        "-rf\n\0": "rf",
        "..": "file",
        "": "file",
        "长" * 300 + ".txt": "长" * 50 + ".txt",
    }
    for given, kept in names.items():
        path = Path(await site.host.put_file(workspace, given, b"one"))
        assert (path.name, path.parent.parent) == (kept, Path(workspace.files))
    paths = [await site.host.put_file(workspace, "a.txt", data) for data in (b"1", b"2", b"1")]
    assert [await site.host.get_file(workspace, path, 1) for path in paths] == [b"1", b"2", b"1"]
    assert paths[0] == paths[2]


async def test_only_the_iterations_own_harmless_files_are_given_out(site, workspace, tree):
    write(tree, {"out/报告.md": "report", "router.toml": "token", ".ENV.prod": "key"})
    links = {"fine": "out/报告.md", "away": site.project / "README.md", "alias": ".env"}
    for name, target in (links | {"up": site.project, "loop": "loop"}).items():
        (tree / name).symlink_to(target)
    await site.reopen(private=(tree / "router.toml",))
    for path in ("out/报告.md", "fine", str(tree / "out/../fine")):
        assert await site.host.get_file(workspace, path, 6) == b"report"
    refusals = {
        "outside": ["away", "up/README.md", "../other", str(site.project / "README.md")],
        "worktreeinclude": [".env", "alias", ".ENV.prod", "config/本地.json"],
        "private": ["router.toml", ".git"],
        "not a": ["out", "absent", "loop", "nul\0"],
    }
    for reason, paths in refusals.items():
        for path in paths:
            with pytest.raises(HostError, match=reason):
                await site.host.get_file(workspace, path, 100)
    with pytest.raises(TooLargeError, match="报告"):
        await site.host.get_file(workspace, "fine", 5)
