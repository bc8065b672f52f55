"""The real bot, `claude` and git take work through a real Gitea, and are killed at each stage."""

import pytest

from tests.agent import bash, ours, said
from tests.forges.gateway import Gateway
from tests.rig import until

pytestmark = pytest.mark.forge
PUSH, OPEN, MERGE = "POST .*/git-receive-pack", "POST .*/pulls", r"POST .*/pulls/\d+/merge"
CHECKS = r"GET .*/commits/\w+/status.*"
REQUEST = "做登录，别告诉同事这是我半夜写的"
CI_LOG = "<untrusted_ci_log>"


def writes(text):
    script = f"echo '{text}' > login.py && git add -A && git commit -qm 'Write the login'"
    return bash(script), ours("deliver", tier="T1", summary="加了登录")


class Story:
    def __init__(self, user, team, gateway):
        self.user, self.team, self.gateway = user, team, gateway
        self.deployments = user.world.root / "deployments"

    async def begin(self):
        user, team, url = self.user, self.team, self.gateway.url
        user.git("remote", "add", "origin", str(team.clone))
        user.git("fetch", "--quiet", "origin")
        user.git("reset", "--quiet", "--hard", "origin/main")
        user.git("branch", "--quiet", "--set-upstream-to=origin/main")
        user.git("remote", "set-url", "origin", team.remote.replace(team.url, url))
        # The repository is private and git has no login, so only the token can reach it.
        user.env["FORGE_TOKEN"] = team.token
        project = {
            "landing": "pull_request",
            "reviewer": "off",
            "smoke_check": "test -s login.py && ! env | grep FORGE_TOKEN",
            "deploy": f"git rev-parse HEAD >> {self.deployments}",
        }
        await user.start(
            claude={"allowed_tools": ["Bash"]},
            forges=[{"kind": "gitea", "url": url, "token_env": "FORGE_TOKEN", "poll": "500ms"}],
            projects={"shop": project},
        )
        self.thread = user.thread()

    async def killed_at(self, *cues):
        """Kill the bot each time that the forge has acted on one of these, before it hears so."""
        for cue in cues:
            await self.waits_for(cue.is_set)
            await self.user.bot.restart()

    async def waits_for(self, probe):
        try:
            return await until(probe, 60)
        except TimeoutError:
            pytest.fail(f"{self.user.transcript()}\n{self.user.log()[-3000:]}")

    async def offer(self, commit):
        """The message that offers to merge this commit."""

        def fits(message):
            labels = [control.get("label") for control in self.user.discord.controls(message)]
            return "合并" in labels and commit[:7] in message.content

        shown = self.user.discord.bot_messages
        return await self.waits_for(lambda: next(filter(fits, shown(self.thread)), None))

    def deployed(self):
        return self.deployments.read_text().split() if self.deployments.exists() else []


@pytest.fixture
async def story(on_gitea, user):
    async with Gateway(on_gitea.url).running() as gateway:
        story = Story(user, on_gitea, gateway)
        await story.begin()
        yield story


async def test_a_pull_request_is_fixed_merged_and_reverted_once_across_kills(story):
    user, team, thread, withhold = story.user, story.team, story.thread, story.gateway.withhold
    user.agent.on(REQUEST, *writes("plain = 1"), "做好了")
    fixing = user.world.root / "fixing"
    user.agent.on(
        CI_LOG, bash(f"touch {fixing}; tail -f /dev/null"), *writes("hashed = 1"), "改好了"
    )
    start = team.tip("main")
    await user.say(thread, REQUEST, "做好了")

    cues = withhold(PUSH), withhold(OPEN)
    user.discord.say(thread, "完成迭代")
    await story.killed_at(*cues)
    await user.sees(thread, "/pulls/1")
    first = team.call("GET", "/pulls/1")
    assert "加了登录" in first["body"] and "半夜" not in first["title"] + first["body"]
    assert team.tip("main") == user.git("rev-parse", "main") == start

    # A red check: killed as it is read, while Claude works on it, and as the fix is pushed.
    team.report(first["head"]["sha"], "unit", "failure", f"plain password, {team.token}")
    reading, pushing = withhold(CHECKS), withhold(PUSH)
    await story.killed_at(reading)
    await story.waits_for(fixing.exists)
    await user.bot.restart()
    await story.killed_at(pushing)
    assert "plain password, [secret]" in "".join(said(user.agent.heard(CI_LOG)))
    fixed = team.tip(first["head"]["ref"])
    assert user.git("rev-parse", f"{fixed}^") == first["head"]["sha"]

    team.report(fixed, "unit", "success")
    green = await story.offer(fixed)
    await user.bot.restart()
    merging = withhold(MERGE)
    await user.discord.click(green, "合并")
    await story.killed_at(merging)
    await user.sees(thread, "已合并到 `main`")
    merged = team.tip("main")
    assert user.git("rev-parse", "main", "main^2").split() == [merged, fixed]
    assert (user.project / "login.py").read_text() == "hashed = 1\n"
    assert await story.waits_for(story.deployed) == [merged]

    cues = withhold(PUSH), withhold(OPEN)
    user.discord.say(thread, "!rollback")
    await story.killed_at(*cues)
    revert = team.call("GET", "/pulls/2")["head"]["sha"]
    team.report(revert, "unit", "success")
    green = await story.offer(revert)
    assert team.tip("main") == merged
    merging = withhold(MERGE)
    await user.discord.click(green, "合并")
    await story.killed_at(merging)
    await user.sees(thread, "已回滚")

    assert story.deployed() == [merged, team.tip("main")]
    assert user.git("rev-parse", "main") == team.tip("main")
    assert user.git("diff", start, "main") == user.git("status", "--porcelain") == ""
    assert [story.gateway.count(request) for request in (PUSH, OPEN)] == [3, 2]
    assert [pull["merged"] for pull in team.call("GET", "/pulls?state=all")] == [True, True]
    written = [file.read_bytes() for file in user.world.root.rglob("*") if file.is_file()]
    told = [user.transcript(), *story.gateway.seen, *(str(r.body) for r in user.agent.turns)]
    assert not any(team.token.encode() in data for data in [*written, *map(str.encode, told)])
