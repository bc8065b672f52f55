"""An older database runs nothing and sends nothing by itself: it offers."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from bot.features import features
from bot.web.access import AccessKey
from relay.masking import MEMORY_FILE
from router.features.gates import api as gates
from router.features.gates.changes import Change, Stage
from router.features.gates.store import Changes
from router.inbound.restoring import BotActivity, Restored, StaleButton
from router.model.messages import Action, Press
from router.model.notices import Answer
from router.model.settings import Settings
from router.model.surface import AwayError
from router.store.recovery import backups
from tests.router.fakes import USER
from tests.router.harness import DAY, HOUR, QUOTA, asking
from tests.router.harness import RouterHarness as Bot

KEY = 'sk-"quoted"-0123456789abcdef'


class Home:
    def __init__(self, directory):
        self.state, self.backup = directory / "state", directory / "backup.db"
        self.state.mkdir()
        self.bot = Bot(self.state)
        self.bot.settings |= {"state_dir": self.state, "features": {"delivery": False}}
        self.host, self.channel, self.thread = self.bot.host, self.bot.channel, self.bot.thread()

    async def start(self):
        backups.detect_restore(self.bot.database)
        self.bot.features = features(Settings(**self.bot.settings))[1:]
        await self.bot.start()

    def back_up(self):
        backups.create(self.bot.database, self.backup, [KEY])

    async def restore(self, *, lose=None, down_for=0):
        await self.bot.stop()
        if lose:
            shutil.rmtree(lose)
            self.state.mkdir(exist_ok=True)
        shutil.copy(self.backup, self.bot.database)
        self.bot.clock.set(self.bot.clock.now() + down_for)
        self.host.runs.clear()
        await self.start()

    def write(self, name, text):
        (path := self.state / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def files(self):
        found = (path for name in backups.FOLDERS for path in (self.state / name).rglob("[!_]*"))
        return {str(p.relative_to(self.state)): p.read_text() for p in found if p.is_file()}


@pytest.fixture
async def home(tmp_path):
    home = Home(tmp_path)
    await home.start()
    await home.channel.say("bind project shop")
    yield home
    await home.bot.stop()


@pytest.mark.parametrize("ending", [(), (QUOTA,), (asking("Which?"),)])
async def test_unfinished_requests_are_offered_and_hold_up_no_new_one(home, ending):
    home.host.next_run(*ending)
    await home.thread.say("one")
    await home.thread.say("!send two")
    home.back_up()
    await home.restore(down_for=HOUR)
    offer = home.thread.last(Restored)
    assert offer.messages == ("one", "!send two") and home.host.runs == []

    await home.thread.say("new")
    await home.thread.press(offer.actions[0])
    assert home.host.texts == ["new", "one", "two"]


async def test_unsent_notices_wait_for_the_users_word(home):
    home.bot.surface.faults[home.thread.id] = AwayError()
    await home.thread.say("one")
    home.back_up()
    home.bot.surface.faults.clear()
    await home.restore()
    assert home.thread.unread() == ["Restored"]
    await home.thread.press(*home.thread.last(Restored).actions)
    assert home.thread.last(Answer).text == "re: one"


async def test_a_due_schedule_skips_its_turn_and_runs_the_next(home):
    await home.thread.say('!schedule "0 13 * * *" tidy up')
    home.back_up()
    await home.restore(down_for=2 * HOUR)
    assert home.host.runs == [] and home.thread.last(Restored).stopped == 1
    await home.bot.skip(DAY)
    assert home.host.texts == ["tidy up"]


@pytest.mark.parametrize(
    ("was", "ends"),
    [("waiting", "stopped"), ("applying", "stopped"), ("deploying", "done"), ("undoing", "stuck")],
)
async def test_a_change_in_the_gates_goes_no_further(home, was, ends):
    async with home.bot.store.transaction() as tx:
        where = (None, home.channel.id, USER)
        await gates.submit(tx, Change("merge", "shop", "login", *where, False, {}, Stage(was)))
    home.back_up()
    await home.restore()
    async with home.bot.store.transaction() as tx:
        assert (await Changes(tx).get(1)).stage == ends
    assert home.channel.last(Restored).stopped == 1


async def test_an_earlier_button_does_nothing_and_no_number_is_given_out_again(home):
    home.back_up()
    await home.restore()
    home.host.next_run()
    await home.thread.say("one")
    [(task,)] = await home.bot.rows("SELECT id FROM tasks")
    old = Press(Action("stop", task), home.thread.id, USER, generation=0)
    assert await home.bot.router.press(old) == StaleButton()
    assert task > 1000 and await home.bot.states() == ["running"]


async def test_a_reaction_on_an_unknown_message_shows_that_the_database_is_older(home):
    seen, live = home.thread.message("done long ago", age=60), home.thread.message("just now")
    await home.bot.router.check_history([seen, live], BotActivity(acknowledged=[seen]))
    await home.bot.receive(seen, live)
    assert home.thread.last(Restored).messages == ("done long ago",)
    assert home.host.texts == ["just now"]


FILES = {
    "rules/ban/r1.md": "never guess",
    "rules/.removed/r2.md": "old",
    "checklists/c.yaml": "items: []",
    "memories/MEMORY.md": "one",
    "reflections/00001-raw.md": "# why",
}


@pytest.mark.parametrize("lost", ["", "rules"])
async def test_lost_files_come_back(home, lost):
    for name, text in FILES.items():
        home.write(name, text)
    home.back_up()
    await home.restore(lose=home.state / lost)
    assert home.files() == FILES


async def test_what_was_changed_or_removed_since_stays_so(home):
    for name, text in FILES.items():
        home.write(name, text)
    home.back_up()
    await home.channel.say("!rules r1 remove")
    await home.channel.say("!memory forget m1")
    (home.state / "checklists/c.yaml").unlink()
    latest = home.files()
    await home.restore()
    assert home.files() == latest


async def test_a_backup_holds_no_credential_and_search_still_works(home):
    home.write("service.env", "OTHER=in-the-service-file")
    home.write(MEMORY_FILE, "known-fingerprints")
    workbench = AccessKey.create(home.state)
    home.write("rules/.git/config", "in-gits-config")
    home.write("rules/ban/r1.md", f"never print {KEY}")
    await home.thread.say(f"deploy with {KEY}")
    await home.thread.say("!search deploy")
    home.back_up()
    held = home.backup.read_bytes()
    assert not re.findall(b"(?s).{40}(?:0123456789abcdef|service-file|gits-config)", held)
    assert b"known-fingerprints" not in held and workbench.text.encode() not in held
    assert home.backup.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(home.backup)) as db, pytest.raises(sqlite3.IntegrityError):
        db.execute("DELETE FROM events")

    await home.restore()
    await home.thread.say("!search deploy")
    assert "deploy with [secret]" in [r.text for r in home.thread.posts[-1].notice.records]


@pytest.mark.parametrize("declared", ["JSON", "VARCHAR", ""])
async def test_a_backup_masks_a_column_whatever_its_declared_type(home, declared):
    with closing(sqlite3.connect(home.state / "router.db")) as db, db:
        db.execute(f"CREATE TABLE notes (value {declared})")
        db.execute(
            "INSERT INTO notes VALUES (?)", [json.dumps([KEY]) if declared == "JSON" else KEY]
        )
    home.back_up()
    assert b"0123456789abcdef" not in home.backup.read_bytes()
