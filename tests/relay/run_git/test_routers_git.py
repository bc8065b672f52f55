"""The router's own git: it runs nothing that the agent can edit, and merges the base in."""

import pytest

from relay.host import HostError

COMMIT = "git add -A; git commit -qm Work"


def script(iteration, name, word):
    """A command that writes a program, which leaves `word` outside the worktree."""
    body = f"#!/bin/sh\\necho {word} >> {iteration.root}/ran\\n"
    return f"mkdir -p $(dirname {name}); printf '{body}' > {name}; chmod +x {name}"


def ran(iteration):
    return set(iteration.user("cat ../ran 2> /dev/null || :; rm -f ../ran").split())


async def merge(iteration):
    """Do all that the router does with a finished iteration."""
    host, workspace = iteration.host, iteration.workspace
    await host.diff(workspace)
    head = (await host.repo.branch_status(workspace)).head
    await host.close_workspace(workspace)
    await host.open_workspace(workspace)
    trial = workspace.at(base := iteration.user("git rev-parse main"), "merge")
    await host.open_workspace(trial)
    merged = await host.repo.merge(trial, head, "Merge", ())
    assert await host.repo.advance(workspace.project, "main", base, merged)
    await host.close_workspace(trial)
    await host.repo.catch_up(workspace)


@pytest.mark.parametrize(
    ("install", "edited"),
    [
        ("git config core.hooksPath hooks", "hooks/post-merge"),
        ("git config core.hooksPath hooks", "hooks/post-checkout"),
        ("git config core.hooksPath hooks", "hooks/reference-transaction"),
        ("ln -s ../../tool.sh .git/hooks/post-merge", "tool.sh"),
        (
            "printf '#!/bin/sh\\n./tool.sh' | tee .git/hooks/post-merge .git/hooks/post-checkout",
            "tool.sh",
        ),
    ],
)
async def test_a_hook_that_the_branch_changed_does_not_run(iteration, install, edited):
    iteration.user(f"{script(iteration, edited, 'users')}; {COMMIT}")
    iteration.agent(f"git merge -q main; {script(iteration, edited, 'agents')}; {COMMIT}")
    iteration.user(f"{install}; chmod +x .git/hooks/*")

    await merge(iteration)

    assert "agents" not in ran(iteration)


async def test_a_hook_that_the_branch_left_alone_runs_after_the_merge(iteration):
    iteration.user(f"{script(iteration, 'hooks/post-merge', 'users')}; {COMMIT}")
    iteration.user("git config core.hooksPath hooks")
    iteration.agent(f"touch b; {COMMIT}")

    await merge(iteration)

    assert ran(iteration) == {"users"}


async def test_a_filter_runs_from_the_users_checkout_and_not_from_the_branch(iteration):
    iteration.user(f"{script(iteration, 'tool.sh', 'users')}; echo 'a filter=x' > .gitattributes")
    iteration.user(COMMIT)
    iteration.agent(f"git merge -q main; {script(iteration, 'tool.sh', 'agents')}; echo 2 > a")
    iteration.user("git config filter.x.clean './tool.sh; cat'")

    assert "+2" in (await iteration.host.diff(iteration.workspace)).patch
    assert ran(iteration) == {"users"}


async def test_the_settings_of_a_repository_that_the_agent_made_run_nothing(iteration):
    tool = iteration.tree / "tool.sh"
    iteration.agent(
        f"{script(iteration, 'tool.sh', 'agents')}; git init -q inner; cd inner; echo 1 > a; "
        f"echo 'a filter=x' > .gitattributes; {COMMIT}; cd ..; {COMMIT} 2> /dev/null; cd inner; "
        f"echo 2 > a; git config core.fsmonitor {tool}; git config filter.x.clean {tool}"
    )

    await iteration.host.diff(iteration.workspace)
    await iteration.host.repo.branch_status(iteration.workspace)
    await iteration.host.close_workspace(iteration.workspace)

    assert ran(iteration) == set()


async def test_the_base_is_merged_in_and_only_its_conflicts_are_left(iteration):
    host, workspace = iteration.host, iteration.workspace
    iteration.user(f"mkdir .vscode; echo 1 > .vscode/settings.json; echo 2 > a; {COMMIT}")
    iteration.agent(f"echo 3 > a; {COMMIT}; echo draft > b")
    assert await host.protected_in_base(workspace) == (".vscode/settings.json",)

    assert await host.merge_base_in(workspace, ()) == ("a",)

    assert iteration.agent("git status -s").split("\n") == [
        "A  .vscode/settings.json",
        "UU a",
        "?? b",
    ]
    iteration.agent("grep '<<<' a; echo 4 > a; git commit -qa --no-edit")
    assert iteration.agent("git rev-parse HEAD^2") == iteration.user("git rev-parse main")
    assert await host.protected_in_base(workspace) == ()


async def test_a_merge_that_would_overwrite_uncommitted_work_changes_nothing(iteration):
    iteration.user(f"touch .mcp.json; echo 2 > a; {COMMIT}")
    iteration.agent("echo mine > a")

    with pytest.raises(HostError, match="overwritten"):
        await iteration.host.merge_base_in(iteration.workspace, ())

    assert iteration.agent("git status -s; cat a") == "M a\nmine"
