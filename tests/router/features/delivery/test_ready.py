"""A project's proposed settings, env files and `setup`, with real git."""

from pathlib import Path

import pytest

from relay.host import HostError
from router.api import SettingsOffered
from router.features.delivery.notices import DeliveryStatus
from tests import projects
from tests.router.features.delivery.shop import MERGED


async def test_a_merge_with_an_unverified_gate_offers_the_check_that_it_brought(shop):
    thread = await shop.open()
    told = await shop.merge(thread, r"printf 'test:\n\ttest -f Makefile\n' > Makefile")
    assert told == [*MERGED, "SettingsOffered"]
    assert thread.last(DeliveryStatus).gates.checks[2].state == "unverified"

    await thread.press(*thread.last(SettingsOffered).actions)

    assert await shop.merge(thread, "touch b") == MERGED
    assert thread.last(DeliveryStatus).gates.checks[2].state == "passed"


async def test_a_packages_env_files_are_copied_but_never_committed_or_sent(shop):
    projects.ignore(shop.path, shop.env, ".env*")
    web = projects.add_packages(shop.path, shop.env)
    names = (".env", "web/.env.local", "web/.env.production", "api/.env")
    projects.write(shop.path, dict.fromkeys(names, "PORT=1\n"))
    thread = await shop.open(path=web)
    card = shop.harness.channel.last(SettingsOffered)
    assert card.suggested.env_files == (".env.local", "../.env")

    await shop.harness.channel.press(*card.actions)
    await shop.work(thread, "touch a")

    async with shop.harness.store.transaction() as tx:
        workspace = (await tx.lanes.get((await tx.tasks.get(1)).lane)).workspace
    assert [name for name in names if Path(workspace.root, name).exists()] == [*names[:2]]
    assert ".env" not in shop.sh("git ls-files :/", workspace.root)
    with pytest.raises(HostError, match="may hold secrets"):
        await shop.harness.host.get_file(workspace, ".env.local", 1000)


async def test_what_setup_installs_is_not_committed_though_the_project_forgot_to_ignore_it(shop):
    thread = await shop.open(setup="mkdir -p node_modules/a && echo x >> node_modules/a/runs")
    await thread.say("hello")
    await shop.work(thread, "touch a")
    worktree = shop.harness.host.runs[0].spec.cwd
    assert shop.sh("git ls-files", worktree).split() == ["README.md", "a"]
    assert shop.sh("cat node_modules/a/runs", worktree) == "x"

    assert await thread.ask("!setup retry") == ["SetupNote.retrying", "SetupNote.done"]
    assert shop.sh("cat node_modules/a/runs", worktree) == "x\nx"
