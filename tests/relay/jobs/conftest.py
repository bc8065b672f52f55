import pytest

from relay.workspace import Workspace


@pytest.fixture
async def workspace(site):
    data = site.machine.data_dir / "shop"
    workspace = Workspace(
        str(site.project), f"{data}/worktrees/a", f"{data}/files/a", "a", "iteration/a", "main"
    )
    await site.host.open_workspace(workspace)
    return workspace
