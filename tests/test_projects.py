"""The project shapes are what they claim to be, and can be combined."""

import pytest

from tests import projects


@pytest.fixture
def env(user):
    return user.world.env()


def test_all_the_shapes_together_leave_a_clean_checkout_that_can_be_cloned(user, env):
    web = projects.add_packages(user.project, env)
    for path in (user.project, web):
        projects.add_ignored_files(path, env)
        projects.add_dependencies(path, env)
        projects.add_local_notes(path, env)
        projects.add_submodule(path, env)
    projects.add_husky_hook(user.project, env, "exit 1")
    elsewhere = projects.add_remote(user.project, env)
    pushed = projects.move_remote(elsewhere, env, {"news.txt": "new\n"})

    user.git("submodule", "--quiet", "update", "--init", cwd=elsewhere)
    user.git("fetch", "--quiet")

    assert user.git("status", "--porcelain") == ""
    assert user.git("rev-list", "main..@{upstream}") == pushed
    assert (elsewhere / "web/vendor/lib/lib.py").exists()
    for name in projects.IGNORED_FILES | projects.DEPENDENCIES | projects.LOCAL_NOTES:
        assert (web / name).exists() and not (elsewhere / "web" / name).exists()


@pytest.mark.parametrize("add", [projects.add_hook, projects.add_husky_hook])
def test_a_hook_runs_at_a_commit(user, env, add):
    add(user.project, env, "touch ran")

    user.git("commit", "--quiet", "--allow-empty", "-m", "Nothing")

    assert (user.project / "ran").exists()
