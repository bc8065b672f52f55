"""The config is found and read as documented, and its errors say what to fix."""

import os
import re
from pathlib import Path

import pytest

from bot import config
from bot.errors import UserError

CHECKOUT = Path(__file__).parents[2]
EXAMPLE = (CHECKOUT / "config.example.toml").read_text()
SECRET = "s3cret-value"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def load(text):
    Path("mine.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return config.load(Path("mine.toml"))


def test_the_example_shows_the_true_defaults_and_its_comments_load_too():
    assert load(EXAMPLE) == config.load(None)
    whole = load(re.sub(r"(?m)^# (?=\[|\w+ = )", "", EXAMPLE))
    assert whole.projects["shop"].providers == (whole.providers[0].name,)


def test_the_reference_has_every_key_with_its_true_default():
    page = (CHECKOUT / "docs/configuration.md").read_text()
    rows = dict(re.findall(r"(?m)^\| `([a-z][\w.]*)` \| (.*?) ?\|", page))
    assert set(rows) == {key for key, is_section in dict(config.keys()).items() if not is_section}
    written = [
        f"{key.replace('NAME', 'x')} = {value.strip('`')}"
        for key, value in rows.items()
        if value.startswith("`")
    ]
    required = {"providers": 'name = "p"', "forges": 'kind = "github", url = "https://github.com"'}
    bare = [f"{name} = [{{{keys}}}]" for name, keys in required.items()]
    full = [w for w in written if w.partition(".")[0] not in required]
    for name, keys in required.items():
        inner = (w.removeprefix(f"{name}.") for w in written if w.startswith(f"{name}."))
        full.append(f"{name} = [{{{keys}, {', '.join(inner)}}}]")
    assert load("\n".join(full)) == load("\n".join([*bare, "[projects.x]"]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[discord]\ntokn = "@"', "discord.tokn: unknown key. Did you mean `token`"),
        ('token = "@"', "token: unknown key. Did you mean `token`, under [discord]"),
        ('[discrod]\ntoken = "@"', "Did you mean [discord]"),
        ('[claude]\nlanguage = "@"', "above the first section"),
        ('[[providers]]\nname = "a"\napi_key = "@"', "providers[1].api_key: unknown key"),
        ('[[providers]]\nname = "a"\napi_key_env = "@"', "not the key itself"),
        ('[[providers]]\nmodel = "@"', "providers[1].name: add this key"),
        ('[providers]\nname = "@"', "[[providers]]"),
        ('[forges]\nurl = "@"', "[[forges]]"),
        ('[[forges]]\nkind = "gitea"\nurl = "https://me:@"', "forges[1].url: write an address"),
        ('[[forges]]\nkind = "@"\nurl = "https://f"', "'github' or 'gitea'"),
        ('[projects.shop]\nsetpu = "@"', "projects.shop.setpu: unknown key. Did you mean `setup`"),
        ('[projects.shop]\nproviders = ["@"]', "projects.shop.providers: choose among"),
        ('[discord]\ntoken = "@ and more"', "discord.token: copy the token again"),
        ('[discord]\nproxy = "socks5://a:@"', "discord.proxy: write an HTTP proxy"),
        ('[discord]\nallowed_users = ["@"]', "discord.allowed_users[1]: write a user's numeric"),
        ("[discord]\nallowed_users = [1.234567890123e17]", "write a user's numeric"),
        ('discord = "@"', "under [discord]"),
        ("[lifetimes]\nsession_idle = 24", "lifetimes.session_idle: write a duration"),
        ('[claude]\npermission_mode = "@"', "'acceptEdits'"),
        ('state_dir = "@"', "state_dir: write a full path"),
        ('state_dir = "~no-such-user/@"', '"~/"'),
        ('project_roots = "@"', "project_roots: write a list"),
        ('timezone = "@"', "timezone: write a time zone"),
        ('[[providers]]\nname = "a"\nbase_url = "@"', "base_url: write a URL"),
        ('providers = [{name = "a"}, {name = "a"}]', "a name of its own"),
        ('[projects.shop]\ncontract = "/@"', "contract: write the path of a file that exists"),
        ('[backoff]\nfirst = "1h"', "no longer than `max`"),
        ('[observe]\nkeep_for = "1d"', 'keep_for: write "2d" or more'),
        ('state_dir = "/@"\ndata_dir = "/@/data"', "move it out of state_dir"),
        ('_env_file = "@"', "unknown key"),
        ("[discord]\ntoken = “@”", "line 2"),
        ("[discord]\ntoken = @", "Put text in quotes"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_mend_but_no_value(text, words):
    with pytest.raises(UserError) as caught:
        load(text.replace("@", SECRET))
    assert str(caught.value).startswith("mine.toml")
    assert words in str(caught.value) and SECRET not in str(caught.value)


def test_a_file_saved_on_windows_loads_or_is_told_its_encoding():
    text = 'language = "EN"\r\n[projects."商店"]\r\n'
    loaded = load(text.encode("utf-8-sig"))
    assert (loaded.language, list(loaded.projects)) == ("en", ["商店"])
    with pytest.raises(UserError, match="Save it as UTF-8"):
        load(text.encode("gbk"))


def test_a_variable_overrides_its_own_key_alone_unless_it_is_empty(monkeypatch):
    monkeypatch.setenv("HERMES_ROUTER_DISCORD__TOKEN", SECRET)
    monkeypatch.setenv("HERMES_ROUTER_DISCORD__ALLOWED_USERS", "[123456789012345678]")
    monkeypatch.setenv("HERMES_ROUTER_LANGUAGE", "")
    loaded = load('language = "en"\n[discord]\ntoken = "old"\ntimeout = "2s"')
    assert (loaded.language, loaded.discord.token, loaded.discord.timeout) == ("en", SECRET, 2)
    assert loaded.discord.allowed_users == (123456789012345678,)
    assert SECRET in loaded.secrets and SECRET not in repr(loaded)


def test_the_case_of_a_section_or_a_variable_does_not_matter(monkeypatch):
    monkeypatch.setenv("hermes_router_claude__linger", "7s")
    loaded = load("[Claude]\nmax_parallel = 2")
    assert (loaded.claude.max_parallel, loaded.claude.linger) == (2, 7)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("DISCORD_TOKEN", "Two underscores"),
        ("DISCORD__TOKN", "Did you mean `token`"),
        ("CLAUDE__MAX_PARALLEL", "HERMES_ROUTER_CLAUDE__MAX_PARALLEL"),
        ("PROJECT_ROOTS", "JSON"),
    ],
)
def test_a_bad_variable_is_blamed_rather_than_the_file(monkeypatch, name, words):
    monkeypatch.setenv(f"HERMES_ROUTER_{name}", SECRET)
    with pytest.raises(UserError, match=r"^HERMES_ROUTER_") as caught:
        load("")
    assert words in str(caught.value) and SECRET not in str(caught.value)


def test_the_option_outranks_the_variable_then_this_directory_then_the_users(tmp_path, monkeypatch):
    assert config.locate(None) is None
    for file in (tmp_path / ".config/hermes-router/config.toml", tmp_path / "config.toml"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        assert config.locate(None) == file
    monkeypatch.setenv("HERMES_ROUTER_CONFIG", "~/named.toml")
    assert config.locate(None) == tmp_path / "named.toml"
    assert config.locate("given.toml") == tmp_path / "given.toml"
    with pytest.raises(UserError, match=r"given\.toml: No such file.*init"):
        config.load(config.locate("given.toml"))


def test_the_proxy_is_the_configs_else_the_environments_unless_discord_is_exempt(monkeypatch):
    own, plain = load('discord.proxy = "http://127.0.0.1:1"').discord, load("").discord
    assert plain.route is None
    monkeypatch.setenv("HTTPS_PROXY", "me:pass%40word@127.0.0.1:2")
    assert (own.route, plain.route) == ("http://127.0.0.1:1", "http://me:pass%40word@127.0.0.1:2")
    assert "pass@word" in load("").secrets
    monkeypatch.setenv("HTTPS_PROXY", "socks5://127.0.0.1:2")
    with pytest.raises(UserError, match=r"HTTPS_PROXY.*SOCKS"):
        _ = plain.route
    monkeypatch.setenv("NO_PROXY", "localhost, .discord.com")
    assert (own.route, plain.route) == ("http://127.0.0.1:1", None)
