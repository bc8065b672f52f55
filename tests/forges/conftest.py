import os
import time

import pytest

from bot.config import Config
from bot.forges import ConfiguredForges
from relay.masking import Mask
from tests.forges import gitea as gitea_server
from tests.forges.fake import git
from tests.forges.github import GitHubStandIn
from tests.forges.openapi import Description
from tests.forges.teams import GiteaTeam, GitHubTeam


def installed(variable):
    return os.environ.get(variable) or pytest.fail(f"{variable} is not set: run `make test-forge`")


@pytest.fixture(scope="session")
def gitea():
    with gitea_server.running(installed("GITEA")) as server:
        yield server


@pytest.fixture(scope="session")
def description():
    return Description(installed("GITHUB_OPENAPI"))


@pytest.fixture
def on_gitea(gitea, tmp_path):
    return GiteaTeam(gitea, tmp_path / "teammate")


@pytest.fixture
async def on_github(description, tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "--initial-branch=main", "shop.git")
    async with GitHubStandIn(description, tmp_path / "shop.git").running() as server:
        yield GitHubTeam(server, tmp_path / "teammate")


@pytest.fixture
def connect(monkeypatch):
    """Gives a team's repository as the router finds it, from a config and a remote's URL."""

    def forge_of(team, remote=None):
        monkeypatch.setenv("FORGE_TOKEN", team.token)
        config = Config(forges=[{"kind": team.kind, "url": team.url, "token_env": "FORGE_TOKEN"}])
        return ConfiguredForges(lambda: config, None, Mask(()), time.time).find(
            remote or team.remote
        )

    return forge_of
