"""The agent can commit on a machine where git has no identity."""

from tests.agent import bash

NO_IDENTITY = {f"GIT_{r}_{p}": "" for r in ("AUTHOR", "COMMITTER") for p in ("NAME", "EMAIL")}


async def test_the_agents_commit_gets_a_default_for_what_the_user_has_not_set(site):
    await site.reopen(NO_IDENTITY)
    site.git("config", "user.email", "mei@example.invalid")
    site.agent.on("commit", bash("git commit --allow-empty -m Work"), "done")

    await site.run("commit", allowed=("Bash",))

    last = site.git("log", "-1", "--format=%s: %an <%ae>")
    assert last == "Work: Hermes Router <mei@example.invalid>"


async def test_a_run_needs_no_git_at_all(site):
    await site.reopen({"PATH": str(site.world.tmp)})

    record = await site.run("hello")

    assert record.outcome.text == "echo: hello"
