"""Edits of the config file while the bot runs."""

import os

import pytest

from bot import app, config, key_file
from bot.reloading.changes import NEED_RESTART
from bot.reloading.watcher import PATIENCE, ConfigWatcher
from relay.masking import LearningMask
from relay.runs import Provider
from router.configuration.notices import ConfigBroken, ConfigReloaded

# Before you add a key here, see that nothing keeps its value from the start.
LIVE = {
    "": "language timezone project_roots status_after",
    "discord.": "allowed_users",
    "claude.": "command permission_mode sandbox allowed_tools max_parallel probe_ttl approval_hold "
    "linger stall_after max_run plugin_dirs required_plugins",
    "lifetimes.": "session_idle session_max thread_idle",
    "backoff.": "first max",
    "rules.": "solidify_after scan",
    "review.": "reviewer command model max_run",
    "voice.": "url api_key_env model language timeout",
    "web.": "port",
    "observe.": "channel every daily weekly propose_after propose_at trial_for keep_for probes",
    "observe.limits.": "memory_growth memory_growth_days memory_full violations delegation "
    "delegation_days resets rejected first_output errors disconnects cost_times closing processes "
    "quota",
    "observe.prices.NAME.": "input output cache_read cache_write",
    "providers.": "name base_url api_key_env model health_url auth max_parallel",
    "forges.": "kind url token_env poll",
    "projects.NAME.": "path providers worktree base permission_mode setup dev env_files "
    "contract reviewer landing "
    "load_check smoke_check deploy health_check observe_for check_timeout protected_paths "
    "enforce_limits python",
}
AT_START = {
    "": "state_dir data_dir",
    "features.": "delivery rules memory observe",
    "memory.": "hindsight_url hindsight_key_env hindsight_bank",
    "temporal.": "address namespace secret tls api_key timeout",
    "discord.": "token proxy timeout silence",
}
TOKEN = 'discord.token = "first-token"\n'
KEY = "a-key-of-no-known-shape"


class Editor:
    def __init__(self, home):
        self.file = home / "config.toml"
        self.file.write_text(TOKEN + 'language = "en"\n')
        self.watcher = ConfigWatcher(self.file, config.load(self.file), LearningMask())
        self.watcher.listeners.append(self._hear)
        self._notices = []

    async def save(self, text):
        self.file.write_bytes(text.encode())
        return await self.wait()

    async def wait(self, polls=PATIENCE + 3):
        """What the user is told meanwhile."""
        self._notices = []
        for _ in range(polls):
            await self.watcher.poll()
        return self._notices

    async def _hear(self, _, notice):
        self._notices += filter(None, [notice])


@pytest.fixture
def editor(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": os.defpath})
    return Editor(tmp_path)


def test_every_key_is_either_live_or_said_to_need_a_restart():
    def dotted(table):
        return [prefix + name for prefix, names in table.items() for name in names.split()]

    keys = [key for key, is_section in dict(config.keys()).items() if not is_section]
    assert sorted(keys) == sorted([*dotted(LIVE), *dotted(AT_START), "projects.NAME.host"])
    held = [key for key in keys if key in NEED_RESTART or key.split(".")[0] in NEED_RESTART]
    assert sorted(held) == sorted(dotted(AT_START))


async def test_an_edit_names_its_keys_and_a_mere_new_layout_says_nothing(editor):
    assert await editor.save(f'\ufeff# mine\r\nlanguage = "EN"\r\n{TOKEN}') == []
    edited = TOKEN + 'projects."商店".dev = "vite"\nproviders = [{name = "a"}]\n'
    changed = ("language", "providers.a", "projects.商店.dev")
    assert await editor.save(edited) == [ConfigReloaded("changed", changed)]
    assert editor.watcher.running.project("商店").dev == "vite"


async def test_a_save_by_rename_and_a_symlinks_target_are_followed(editor, tmp_path):
    (target := tmp_path / "dotfile").write_text(TOKEN + 'status_after = "1s"')
    editor.file.unlink()
    assert await editor.wait(PATIENCE) == []
    editor.file.symlink_to(target)
    assert len(await editor.wait(2)) == 1
    (new := tmp_path / "new").write_text(TOKEN + 'status_after = "2s"')
    new.replace(target)
    assert await editor.wait(2) == [ConfigReloaded("changed", ("status_after",))]


@pytest.mark.parametrize("half", ["", TOKEN, TOKEN + 'language = "e'])
async def test_a_half_written_file_is_waited_for(editor, half):
    editor.file.write_text(half)
    assert await editor.wait(PATIENCE) == []
    assert await editor.save(TOKEN + 'language = "en"\n') == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOKEN + "\nlanguage = zh\n", "line 3"),
        (TOKEN + 'language = "zh', "line 2"),
        (TOKEN + '[review]\nmax_run = "1h"\n[claude]\nmax_run = 5', '"3d" (line 5)'),
        (TOKEN + f'[claude]\ncomand = "{KEY}"', "`command`, under [claude]? (line 3)"),
        (TOKEN + '[projects.x]\n\nproviders = ["b"]', "(line 4)"),
        ('language = "zh"', "discord.token is missing"),
    ],
)
async def test_a_broken_edit_is_reported_once_with_its_line_and_changes_nothing(
    editor, text, cause
):
    before = editor.watcher.running
    [notice] = await editor.save(text)
    assert isinstance(notice, ConfigBroken) and cause in notice.cause and KEY not in notice.cause
    assert await editor.save(text) == [] and editor.watcher.running is before
    assert await editor.save(TOKEN + 'language = "en"') == [ConfigReloaded("unchanged")]


async def test_a_key_that_needs_a_restart_says_so_and_keeps_its_value(editor):
    temporal = f'temporal = {{address = "127.0.0.1:1", secret = "{KEY}"}}\n'
    far = 'projects.far = {host = "lab", setup = "make"}'
    [notice] = await editor.save(f'discord.token = "second-token"\n{temporal}{far}')
    assert notice.applied == ("language",)
    assert set(notice.need_restart) == {
        *("discord.token", "temporal.address", "temporal.secret"),
        *("projects.far.host", "projects.far.setup"),
    }
    running = editor.watcher.running
    assert (running.discord.token, running.projects) == ("first-token", {})
    assert editor.watcher.mask(f"second-token {KEY}") == "[secret] [secret]"


async def test_the_host_follows_new_roots_programs_and_keys(editor, tmp_path):
    os.environ["NEW_KEY"] = KEY
    (tmp_path / "work/shop").mkdir(parents=True)
    async with app.open_host(editor.watcher, tmp_path / "processes") as host:
        assert KEY in (await host.shell("/", "env", 30)).output
        await editor.save(
            TOKEN + 'project_roots = ["~/work"]\nclaude.command = "/no/claude"\n'
            'review.command = "/no/codex"\nproviders = [{name = "a", api_key_env = "NEW_KEY"}]'
        )
        assert KEY not in (await host.shell("/", "env", 30)).output
        assert list(await host.projects()) == ["shop"]
        for agent in ("claude", "codex"):
            assert (await host.probe_local(Provider(agent=agent))).detail == f"/no/{agent}"


async def test_a_stored_key_is_replaced_unless_the_environment_has_its_own(editor):
    state = editor.watcher.running.state_dir
    os.environ["OWN"] = "from-the-shell"
    providers = '[{name = "a", api_key_env = "STORED"}, {name = "b", api_key_env = "OWN"}]'
    await editor.save(f"{TOKEN}providers = {providers}")
    for key in (KEY, "the-replacement"):
        key_file.store(state, "STORED", key)
        key_file.store(state, "OWN", key)
        assert await editor.wait() == [ConfigReloaded("changed", ("STORED",))]
        assert (os.environ["STORED"], os.environ["OWN"]) == (key, "from-the-shell")
        assert editor.watcher.mask(key) == "[secret]"
