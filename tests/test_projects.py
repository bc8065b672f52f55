"""The project shapes are what they claim to be, and can be combined."""

import pytest

from tests import projects


@pytest.fixture
def env(desk):
    return desk.world.env()


def test_all_the_shapes_together_leave_a_clean_checkout_that_can_be_cloned(desk, env):
    web = projects.add_packages(desk.project, env)
    for path in (desk.project, web):
        projects.add_ignored_files(path, env)
        projects.add_dependencies(path, env)
        projects.add_local_notes(path, env)
        projects.add_submodule(path, env)
    projects.add_husky_hook(desk.project, env, "exit 1")
    elsewhere = projects.add_remote(desk.project, env)
    pushed = projects.move_remote(elsewhere, env, {"news.txt": "new\n"})

    desk.git("submodule", "--quiet", "update", "--init", cwd=elsewhere)
    desk.git("fetch", "--quiet")

    assert desk.git("status", "--porcelain") == ""
    assert desk.git("rev-list", "main..@{upstream}") == pushed
    assert (elsewhere / "web/vendor/lib/lib.py").exists()
    for name in projects.IGNORED_FILES | projects.DEPENDENCIES | projects.LOCAL_NOTES:
        assert (web / name).exists() and not (elsewhere / "web" / name).exists()


@pytest.mark.parametrize("add", [projects.add_hook, projects.add_husky_hook])
def test_a_hook_runs_at_a_commit(desk, env, add):
    add(desk.project, env, "touch ran")

    desk.git("commit", "--quiet", "--allow-empty", "-m", "Nothing")

    assert (desk.project / "ran").exists()
