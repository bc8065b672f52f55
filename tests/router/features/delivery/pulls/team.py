"""The project "shop" with a remote, on a forge that is in memory."""

from router.api import Feature
from router.features.delivery.notices import DeliveryStatus
from tests.forges.fake import FakeForge, git
from tests.router.features.delivery.shop import deliver

POLL = FakeForge.poll


class TeamProject:
    def __init__(self, shop):
        self.shop, self.harness, self.bare = shop, shop.harness, shop.root / "shop.git"
        shop.sh(
            f"git init -q --bare -b main --template= {self.bare}\n"
            f"git remote add origin {self.bare} && git push -qu origin main"
        )
        self.forge = FakeForge(self.bare)

    async def open(self, *, is_known=True, **settings):
        async def connect(app):
            app.forges = self.forge

        self.shop.more_features = [Feature(prepare=connect)] if is_known else []
        self.thread = await self.shop.open(**settings)
        return self.thread

    async def propose(self, script="echo 1 > login", **settings):
        """Open the project, and finish an iteration in which Claude runs the script."""
        await self.open(landing="pull_request", **settings)
        await self.shop.work(self.thread, script, deliver("T1"))
        await self.thread.say("finish iteration")
        return self.thread

    async def ci(self, state, log=""):
        """Report a check on the pull request's head, and let the router see it."""
        self.forge.report(self.forge.tip(self.pull.branch), "tests", state, log)
        await self.harness.skip(POLL)

    async def merge(self):
        await self.ci("passed")
        await self.press("pull_merge")

    async def press(self, verb):
        [action] = (action for action in self.status.actions if action.verb == verb)
        return await self.thread.press(action)

    def push_as_colleague(self, branch, script):
        clone = self.shop.root / "colleague"
        self.shop.sh(f"rm -rf {clone} && git clone -q -b {branch} {self.bare} {clone}")
        self.shop.sh(f"{script}\ngit add -A && git commit -qm theirs && git push -q", clone)

    def files(self, branch="main"):
        """The files on the remote."""
        return git(self.bare, "ls-tree", "-r", "--name-only", branch).split()

    @property
    def status(self):
        return self.thread.last(DeliveryStatus)

    @property
    def pull(self):
        return self.status.pull

    @property
    def findings(self):
        return [finding.why for finding in self.pull.findings]

    @property
    def pings(self):
        """The phases that the user was pinged for."""
        shown = (post.notice for post in self.thread.posts if post.pinged)
        return [one.pull.phase for one in shown if isinstance(one, DeliveryStatus)]

    async def waiting(self):
        app = self.harness.router.app
        async with app.store.transaction() as tx:
            return [item.kind for source in app.waiting_sources for item in await source(tx)]
