"""A repository for the router's tests, which has only checkpoints and touches no disk."""

from relay.repo import Checkpoint


class FakeRepo:
    """Set `files` to another name to say that the worktree has changed."""

    def __init__(self):
        self.files = "tree"

    async def checkpoint(self, workspace, name, including=""):
        return Checkpoint("head", "tree", self.files)

    async def drop_checkpoints(self, workspace):
        pass
