"""`!config`, and how what it sets gets on with the config file."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from relay import runs
from relay.masking import LearningMask
from router.configuration import overrides
from router.configuration.commands import CHANGEABLE
from router.configuration.keys import SettingError
from router.configuration.notices import (
    OverrideEnded,
    SettingList,
    SettingRefused,
    SettingShown,
)
from router.configuration.parsing import holds_secret, parse, value_for
from router.model.messages import Action, Quote
from router.model.settings import ProjectSettings, Settings
from tests.router.harness import DAY, HOUR, RouterHarness, kinds

FILE_ONLY = {"path", "host", "contract"}
SECRET = "x7Kq2mZp9Lw4Rt8v"


def shop(harness):
    return harness.router.app.settings.project("shop")


async def edit_file(harness, **settings):
    harness.settings |= settings
    await harness.router.reconfigure(Settings.model_validate(harness.settings))
    await harness.until_idle()


def test_every_key_of_a_project_is_either_open_to_the_chat_or_not():
    assert sorted([*CHANGEABLE, *FILE_ONLY]) == sorted(ProjectSettings.model_fields)


@pytest.mark.parametrize(
    ("typed", "name", "value"),
    [
        ('dev vite --port $PORT | tee "a  b"', "dev", 'vite --port $PORT | tee "a  b"'),
        ('dev "$BIN" --host "::"', "dev", '"$BIN" --host "::"'),
        ("dev echo `date` ，（好）", "dev", "echo `date` ，（好）"),
        ("dev `a` && `b`", "dev", "`a` && `b`"),
        ('dev `"./my server"`', "dev", '"./my server"'),
        ("dev ``echo `date` now``", "dev", "echo `date` now"),
        ("setup ```sh\r\nnpm ci\r\nmake\r\n```", "setup", "npm ci\nmake"),
        ("setup\n```make```", "setup", "make"),
        ('setup = "npm ci"', "setup", "npm ci"),
        ("ＳＥＴＵＰ：“npm ci”", "setup", "npm ci"),
        ("set setup CI=1 make", "setup", "CI=1 make"),
        ('setup ""', "setup", ""),
        ("base `default`", "base", "default"),
        ("worktree ＯＦＦ", "worktree", "off"),
        ("worktree 关", "worktree", "false"),
        ('protected_paths [".github/", "a b"]', "protected_paths", '[".github/", "a b"]'),
        ("protected_paths [ab].lock，文档/ x", "protected_paths", '["[ab].lock", "文档/", "x"]'),
        ("protected_paths []", "protected_paths", "[]"),
    ],
)
def test_a_value_is_what_was_typed_less_what_wraps_it(typed, name, value):
    request = parse(typed)
    assert (request.key, value_for(name, request.value)) == (name, value)


@pytest.mark.parametrize(
    "typed",
    [
        "dev API_KEY=$API_KEY NODE_ENV=development npm run dev -- --port=$PORT",
        "setup npm ci --registry https://mirror.example/npm --token-file ~/.npm/token",
        "smoke_check pytest --ignore tests/test_token.py -k password",
        "deploy ssh -i ~/.ssh/key.pem host deploy --password $DB_PASSWORD",
        'deploy curl -u "$USER:$PASS" -H "Authorization: Bearer $TOKEN" https://a.example',
        "setup mkdir -p build2/out && docker run -u 1000:1000 -p 8080:80 mysql:8",
    ],
)
def test_a_command_that_only_refers_to_a_secret_holds_none(typed):
    assert not holds_secret(typed, LearningMask())


@pytest.mark.parametrize(
    "command",
    [
        *("curl -u me:winter2031x a", "sshpass -p winter2031x ssh a", "mysql -uroot -pwinter2031x"),
        *("curl -H 'Authorization: Bearer winter2031x' a", "curl -H 'X-Api-Key: winter2031x' a"),
        "npm config set //a.example/:_authToken winter2031x",
    ],
)
def test_a_password_is_found_where_the_usual_programs_take_one(command):
    assert holds_secret(f"deploy {command}", LearningMask())


async def test_each_value_is_shown_with_its_source_and_a_change_can_be_taken_back(harness):
    await harness.restart(projects={"shop": {"setup": "make", "dev": "serve"}})
    for line in ("dev vite", "Check-Timeout ９０ｍ", "worktree no", "protected_paths a/, b/"):
        await harness.channel.say(f"！ｃｏｎｆｉｇ {line}")
    await harness.restart(features={"observe": False})
    await harness.channel.say("!config")
    rows = {row.key: (row.value, row.source) for row in harness.channel.last(SettingList).rows}
    assert rows["setup"] == ("make", "file") and rows["dev"] == ("vite", "chat")
    assert rows["permission_mode"] == ("acceptEdits", "default")
    assert (shop(harness).check_timeout, shop(harness).worktree) == (5400, False)
    assert shop(harness).protected_paths == ("a/", "b/")

    assert await harness.channel.ask("!config reset dev") == ["SettingShown.reset"]
    assert await harness.channel.ask("!config dev 默认") == ["SettingShown.not_set"]
    assert await harness.channel.ask("!config projects.shop.dev") == ["SettingShown.shown"]
    assert harness.channel.last(SettingShown).row.value == "serve"
    await harness.channel.say("!overrides drop projects.shop.worktree")
    assert shop(harness).worktree


async def test_a_mode_applies_from_the_next_turn_and_to_its_project_alone(harness, host, thread):
    await thread.say("work")
    await thread.say("!config permission_mode PLAN")
    await thread.say("work")
    assert [run.spec.mode for run in host.runs] == [runs.Mode.EDIT, runs.Mode.PLAN]
    assert harness.router.app.settings.permission_mode("other") is runs.Mode.EDIT


async def test_a_project_may_have_dots_and_chinese_in_its_name(harness, tmp_path):
    await harness.restart(projects={"商店.v2": {"path": str(tmp_path)}})
    await harness.channel.say("bind project 商店.v2")
    await harness.channel.say("!config setup make")
    await harness.restart()
    assert harness.router.app.settings.project("商店.v2").setup == "make"
    await harness.channel.say("!overrides drop projects.商店.v2.setup")
    assert harness.router.app.settings.project("商店.v2").setup == ""


async def test_what_is_refused_says_why_and_changes_nothing(harness):
    refusals = {
        "permission_mode bypassPermissions": ("bypass", ""),
        "permission-mode `ＢＹＰＡＳＳ permissions`": ("bypass", ""),
        "claude.permission_mode --dangerously-skip-permissions": ("bypass", ""),
        'permission_mode ""': ("choice", "acceptEdits | manual | plan | auto"),
        "path /": ("file_only", ""),
        "host other": ("file_only", ""),
        "contract /etc/hosts": ("file_only", ""),
        "sandbox off": ("file_only", ""),
        "claude.allowed_tools Bash": ("file_only", ""),
        "language en": ("file_only", ""),
        "smoke_chek make": ("unknown", "smoke_check"),
        "mode plan": ("unknown", "permission_mode"),
        "projects.other.setup make": ("unknown", "setup"),
        "worktree maybe": ("boolean", ""),
        "check_timeout 10": ("duration", ""),
        "base a..b": ("branch", ""),
        "setup a\0b": ("invalid", ""),
        "env_files notes.txt": ("env_files", ""),
        "protected_paths ./": ("paths", ""),
        "providers nobody": ("choice", runs.Provider().name),
        "setup " + "x " * 600: ("too_long", "1000"),
    }
    for typed, expected in refusals.items():
        assert len(await harness.channel.ask(f"!config {typed}")) == 1
        refused = harness.channel.last(SettingRefused)
        assert (refused.why, refused.hint) == expected, typed
    assert await harness.rows("SELECT * FROM overrides") == []


async def test_a_secret_is_refused_and_reaches_neither_the_disk_nor_the_chat(harness):
    for typed in (
        f"discord.token {SECRET}",
        f"API_KEY={SECRET}",
        f"dev `DB_PASS='{SECRET}' npm start`",
        f"deploy ./ship --password {SECRET}",
        f"setup pip install -i https://me:{SECRET}@mirror.example/simple x",
        f"health_check check ghp_{SECRET}{SECRET}",
    ):
        assert await harness.channel.ask(f"!config {typed}") == ["SettingRefused.secret"], typed
    await harness.channel.amend(await harness.channel.say("!config"), f"!config token {SECRET}")
    stored = b"".join(file.read_bytes() for file in harness.database.parent.glob("router.db*"))
    assert b"!config" in stored and SECRET.encode() not in stored
    assert SECRET not in repr(harness.channel.posts)


async def test_only_the_users_own_new_message_changes_a_setting(harness, host, thread):
    line = "!config setup make"
    await thread.say("", quotes=(Quote("forward", "other", line),))
    await thread.say(line, quotes=(Quote("forward", "other", "see"),))
    await thread.say(f"> {line}", quotes=(Quote("reply", "user", line),))
    await thread.say(line, origin="carried")
    await harness.channel.say(line, age=2 * DAY)
    await harness.channel.press(Action("backlog_run", harness.channel.id))
    assert harness.channel.last(SettingRefused).why == "replayed"
    assert host.runs and shop(harness).setup == ""


async def test_the_file_wins_when_it_later_changes_the_same_key(harness):
    for line in ("setup make", "dev vite", "worktree false"):
        await harness.channel.say(f"!config {line}")
    await edit_file(harness, projects={"shop": {"setup": "npm ci", "worktree": True}})
    assert (shop(harness).setup, shop(harness).dev, shop(harness).worktree) == (
        "npm ci",
        "vite",
        True,
    )
    assert kinds(harness.channel.all(OverrideEnded)) == ["OverrideEnded.edited"] * 2


async def test_a_value_that_the_file_rules_out_ends_without_stopping_the_bot(harness, host, thread):
    await edit_file(harness, providers=[{"name": "a"}, {"name": "b"}])
    await harness.channel.say("!config providers b")
    await harness.restart(providers=[{"name": "a"}])
    await thread.say("work")
    assert harness.channel.last(OverrideEnded).why == "invalid"
    assert host.runs[-1].spec.provider.name == "a"


async def test_a_change_is_all_or_nothing(harness):
    app = harness.router.app
    with pytest.raises(SettingError):
        async with harness.store.transaction() as tx:
            await overrides.set_for_project(app, tx, "shop", {"setup": "make"})
            await overrides.set_for_project(app, tx, "shop", {"dev": "vite", "base": "-"})
    assert shop(harness) == ProjectSettings()


async def test_an_edited_file_moves_periodic_work_at_once(harness, thread):
    await thread.say("work")
    await edit_file(harness, lifetimes={"thread_idle": "2s"})
    await harness.wait(3)
    assert thread.id in harness.surface.archived


async def test_an_override_that_the_release_stored_still_applies(tmp_path):
    harness = RouterHarness(tmp_path)
    released = (Path(__file__).parents[2] / "released/state/router.sql").read_text()
    schema_only = re.sub(r"(?ms)^INSERT INTO (?!records_).*?\);$", "", released)
    with closing(sqlite3.connect(harness.database)) as db:
        db.executescript(
            f"BEGIN; {schema_only}"
            "INSERT INTO proposals VALUES (1, 'errors', 'overran', 'setting', 'applied', 0, NULL, "
            """'{"key": "anomaly.errors", "fields": {}}', '{}');"""
            "INSERT INTO overrides VALUES ('claude.max_run', '8h', '4h', 1); COMMIT;"
        )
    await harness.start()
    assert harness.router.app.settings.claude.max_run == 8 * HOUR
    await harness.stop()


async def test_a_secret_in_one_of_the_files_commands_is_masked_everywhere(harness):
    await harness.restart(projects={"shop": {"deploy": "./ship --password winter-2031!"}})
    commands = {"deploy": "./ship --password winter-2031!", "dev": "DB_PASS='summer99x' npm start"}
    await harness.channel.say("!config deploy")
    assert harness.channel.last(SettingShown).row.value == "./ship --password [secret]"
    await edit_file(harness, projects={"shop": commands})
    assert harness.router.app.mask("a log with summer99x") == "a log with [secret]"


async def test_a_name_in_full_width_letters_is_the_same_name(harness):
    await edit_file(harness, providers=[{"name": "a"}, {"name": "b"}])
    for line in ("permission_mode ｐｌａｎ", "providers ｂ", "env_files ．ｅｎｖ", "base ｄｅｖ"):
        await harness.channel.say(f"!config {line}")
    await harness.channel.say("!config protected_paths ｄｏｃｓ／ 文档（旧）/")
    await harness.channel.say("!config setup npm\u00a0ci\u3000-s")
    project = shop(harness)
    assert (project.permission_mode, project.providers) == (runs.Mode.PLAN, ("b",))
    assert (project.env_files, project.base, project.setup) == ((".env",), "dev", "npm ci -s")
    assert project.protected_paths == ("docs/", "文档（旧）/")
