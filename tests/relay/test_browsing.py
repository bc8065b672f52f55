"""Every kind of host reads a package's changes and documents without its worktree."""

from pathlib import Path

from relay.browsing.results import IterationFile
from relay.job_data import JobStatus
from relay.patches import Diff, FileChange
from relay.remote import wire
from relay.workspace import Workspace
from tests import projects

PICTURE = b"\x89PNG\r\n\x1a\n\xff\x00"


async def test_a_closed_iteration_of_a_package_is_read_from_git(site):
    projects.commit(site.project, site.world.env(), {"web/app.js": "1\n"}, "Add a package")
    package = str(site.project / "web")
    info = await site.host.project_info(package)
    folders = (f"{info.data}/worktrees/cart/web", f"{info.data}/files/cart")
    workspace = Workspace(package, *folders, "cart", "iteration/cart", info.base, subdir="web")
    await site.host.open_workspace(workspace)
    Path(workspace.workdir, "features/cart/flow.png").write_bytes(PICTURE)
    site.commit("Draw the flow", cwd=workspace.root)
    await site.host.close_workspace(workspace)

    diff = await site.host.read_changes(workspace, ())

    assert [file.path for file in diff.files] == ["web/features/cart/flow.png"]
    assert await site.host.documents(workspace) == (IterationFile("documents", "flow.png", 10),)
    assert await site.host.read_document(workspace, "documents", "flow.png") == PICTURE
    assert await site.host.read_document(workspace, "documents", "../../app.js") is None
    assert not Path(workspace.root).exists()


def test_a_result_reaches_the_router_whichever_module_defines_it():
    for value in (
        Diff((FileChange("a"),), ""),
        JobStatus(True),
        IterationFile("documents", "a", 1),
    ):
        assert wire.load(wire.dump(value)) == value
