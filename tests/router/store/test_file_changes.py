"""A command changes a file once, wherever the process dies."""

import json
import shutil

import pytest

from bot.features import features
from relay import runs
from router.model.settings import Settings
from router.store.files import Rename, StagedFiles
from router.store.notices import FileNotChanged
from tests.router.features.rules.test_import_export import zipped
from tests.router.harness import RouterHarness

MOMENTS = {
    "before the commit": (StagedFiles, "sync", lambda files: files.renames),
    "before a rename": (Rename, "apply", lambda rename: True),
    "after a rename": (Rename, "apply", lambda rename: True),
}


class Victim:
    """A router whose whole state directory can be put back as it was in the middle of a step."""

    def __init__(self, directory, monkeypatch):
        self.state, self._left = directory / "state", directory / "left"
        self._monkeypatch = monkeypatch
        self.memory = self.state / "memories/MEMORY.md"
        self.memory.parent.mkdir(parents=True)
        self.harness = RouterHarness(self.state)
        self.harness.settings |= {"state_dir": self.state, "features": {"delivery": False}}
        self.channel = self.harness.channel

    async def start(self):
        self.harness.features = features(Settings(**self.harness.settings))[1:]
        await self.harness.start()

    async def die(self, moment, text, **more):
        owner, name, applies = MOMENTS[moment]
        step = getattr(owner, name)

        def watched(self_, *arguments):
            if moment == "after a rename":
                step(self_, *arguments)
            if applies(self_) and not self._left.exists():
                shutil.copytree(self.state, self._left, ignore=shutil.ignore_patterns("*-shm"))
            return step(self_, *arguments)

        with self._monkeypatch.context() as patch:
            patch.setattr(owner, name, watched)
            await self.channel.say(text, **more)
        await self.harness.stop()
        shutil.rmtree(self.state)
        self._left.rename(self.state)

    def rules(self):
        files = (self.state / "rules").glob("*/[!.]*")
        return sorted(f"{file.parent.name}/{file.name}" for file in files)


@pytest.fixture
async def victim(tmp_path, monkeypatch):
    victim = Victim(tmp_path, monkeypatch)
    await victim.start()
    await victim.channel.say("bind project shop")
    yield victim
    await victim.harness.stop()


@pytest.mark.parametrize("moment", MOMENTS)
async def test_forgetting_an_entry_removes_one(victim, moment):
    victim.memory.write_text("one\n§\ntwo\n§\nthree")
    await victim.die(moment, "!memory forget m1")
    await victim.start()
    assert victim.memory.read_text() == "two\n§\nthree"
    assert await victim.harness.rows("SELECT why FROM memory_versions") == [("hand",), ("user",)]


@pytest.mark.parametrize("moment", MOMENTS)
async def test_an_import_adds_each_rule_once_and_counts_them_all_as_new(victim, moment):
    files = {"ban/a.md": "never guess", "gap/b.md": "run the linter", "lazy/c.md": "no stubs"}
    attached = victim.harness.attachment("rules.zip", zipped(files))
    await victim.die(moment, "!import", attachments=(attached,))
    victim.channel.posts.clear()
    await victim.start()
    assert victim.rules() == sorted(files)
    assert [post.notice.added for post in victim.channel.posts] == [3]


@pytest.mark.parametrize("moment", MOMENTS)
async def test_replacing_a_rule_leaves_the_new_one_and_retires_the_old(victim, moment):
    await victim.channel.say("!remember never `npm`")
    await victim.channel.say("!remember avoid `npm`")
    await victim.die(moment, "!rules d2 replace")
    await victim.start()
    assert victim.rules() == [".removed/r1 never npm.md", "ban/r2 avoid npm.md"]


async def test_an_edit_by_hand_before_the_next_start_is_kept_and_the_user_is_told(victim):
    await victim.die("before a rename", "!memory add one")
    victim.memory.write_text("by hand")
    await victim.start()
    assert victim.memory.read_text() == "by hand"
    told = victim.channel.last(FileNotChanged)
    assert (told.file, (victim.state / told.detail).read_text()) == ("memories/MEMORY.md", "one")


async def test_a_correction_that_is_reported_again_in_its_task_counts_once(victim):
    call = runs.ToolCalled("id", "propose_rule", json.dumps({"text": "never use npm"}))
    victim.harness.host.next_run(call)
    await victim.channel.say("never use npm")
    victim.harness.host.next_run(call, call, runs.Answered("ok"))
    await victim.harness.restart(crash=True)
    assert await victim.harness.rows("SELECT corrections, open FROM drafts") == [(1, 1)]
    assert (victim.state / "errors.jsonl").read_text().count("\n") == 1
