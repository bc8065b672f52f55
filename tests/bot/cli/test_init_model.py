"""`init` asks where the model comes from, stores the key, and proves both."""

import json
import tomllib
from pathlib import Path

import pytest

from bot import key_file
from bot.cli.setup import endpoints, model_setup
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from router.model.settings import Settings
from tests.agent import bash
from tests.rig import CLAUDE, HttpError

KEY = "0f3a9c1d7b5e4a21.QxLmN8vT"


async def init(user, *answers, language="en"):
    first = (language, user.discord.token, user.world.work, "acceptEdits")
    done = await user.shell("init", stdin="".join(f"{line}\n" for line in (*first, *answers)))
    assert done.stderr == "" and KEY not in done.stdout
    return done


def written(user):
    return user.world.home / ".config/hermes-router/config.toml"


def accept_only(user, key):
    def respond(request):
        sent = request.headers.get("x-api-key") or request.headers.get("X-Api-Key")
        refusal = HttpError.of(401, "authentication_error", f"Invalid API key: {sent}")
        return user.agent(request) if sent == key else refusal

    user.world.model.respond = respond


async def test_a_stored_key_serves_every_command_and_shows_nowhere(user):
    accept_only(user, KEY)
    done = await init(user, "5", f"{user.world.model.url}/v1/messages", f" “{KEY}” ", "my-model")
    assert done.returncode == 0 and "The model answered." in done.stdout
    assert [probe.body["model"] for probe in user.agent.probes] == ["my-model"]
    assert (user.state / "service.env").stat().st_mode & 0o777 == 0o600

    assert json.loads((await user.shell("relay", stdin="hi")).stdout)["text"] == "echo: hi"
    assert "echo: hello" in (await user.shell("chat", stdin="hello\n")).stdout
    assert "✓ provider.gateway.request" in (await user.shell("doctor")).stdout
    assert "KEY_GATEWAY" not in (await user.shell("service", "install")).stdout

    with written(user).open("a") as config:
        config.write('[web]\nport = 0\n[projects.shop]\nsetup = "env > setup.env"\n')
    user.bot = await user.world.start_bot([user.program, "run"])
    await user.say(user.channel, "bind project shop", "📌")
    user.agent.on("leak", bash("true"), f"It is {KEY}")
    await user.say(user.thread(), "leak", "It is [secret]")
    assert not user.children(KEY)
    assert (await user.shell("backup")).returncode == 0
    seen_by_setup = user.worktrees()[0] / "setup.env"
    assert "HOME=" in seen_by_setup.read_text()
    ours = [written(user), seen_by_setup, *user.state.rglob("*")]
    # The live database keeps the model's words as they came, and masks them on the way out.
    files = [file for file in ours if file.is_file() and not file.name.startswith("router.db")]
    holders = [file.name for file in files if KEY.encode() in file.read_bytes()]
    assert holders == ["service.env"]


async def test_a_refused_key_is_explained_and_only_the_key_is_asked_again(user):
    accept_only(user, KEY)
    answers = ("url", user.world.model.url, "two words", "sk-mistyped-key", "my-model", "key", KEY)
    done = await init(user, *answers, language="zh")
    assert done.returncode == 0 and "sk-mistyped-key" not in done.stdout
    for words in ("这不像密钥", "Invalid API key", "请检查密钥", "模型回应了"):
        assert words in done.stdout
    assert tomllib.loads(written(user).read_text())["providers"][0]["model"] == "my-model"
    assert (user.state / "service.env").read_text() == f"HERMES_ROUTER_KEY_GATEWAY={KEY}\n"


async def test_answers_that_fail_the_probe_are_saved_but_not_called_ready(user):
    accept_only(user, "another")
    done = await init(user, "url", user.world.model.url, KEY, "")
    assert done.returncode == 1 and "has not answered yet" in done.stdout
    assert "The model answered." not in done.stdout
    accept_only(user, KEY)
    assert (await user.shell("relay", stdin="hi")).returncode == 0


async def test_a_missing_login_gets_the_command_that_logs_in_on_this_machine(user):
    user.env = {"ANTHROPIC_API_KEY": ""}
    done = await init(user, "claude", "save")
    assert done.returncode == 1 and f"{CLAUDE} auth login" in done.stdout
    assert "providers" not in tomllib.loads(written(user).read_text())


@pytest.mark.parametrize(
    ("answers", "url", "model"),
    [
        (["Kimi", "", KEY, ""], "https://api.kimi.com/coding", "kimi-for-coding"),
        (["2", "３", KEY, ""], "https://api.moonshot.cn/anthropic", "kimi-k3"),
        (["GLM", "2", "", KEY, KEY, "glm-x"], "https://api.z.ai/api/anthropic", "glm-x"),
        (["deepseek", KEY, ""], "https://api.deepseek.com/anthropic", "deepseek-flash"),
    ],
)
async def test_each_provider_is_probed_at_its_published_url(monkeypatch, answers, url, model):
    probed, typed = [], iter(answers)

    async def probe(provider, key):  # in place of the real one, which would leave this machine
        probed.append((provider.base_url, provider.model, key))

    monkeypatch.setattr(model_setup, "_probe", probe)
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    monkeypatch.setattr("getpass.getpass", lambda _: next(typed))
    await model_setup.ModelSetup(Catalogue(Settings())).run()
    assert probed == [(url, model, KEY)]


@pytest.mark.parametrize(
    ("pasted", "key"),
    [
        (' "sk-a1" ', "sk-a1"),
        ("\u3000ｓｋ－ａ１\u200b", "sk-a1"),
        ("「a1。b2」", "a1.b2"),
        ("Bearer sk-a1", "sk-a1"),
        ("export ANTHROPIC_AUTH_TOKEN='sk-a1=='", "sk-a1=="),
        ("sk-a1 b2", None),
        ("sk-a1****b2", None),
        ("密钥", None),
        ("https://example.com", None),
    ],
)
def test_a_pasted_key_is_cleaned_or_refused(pasted, key):
    assert endpoints.parse_key(pasted) == key


@pytest.mark.parametrize(
    ("pasted", "url"),
    [
        ("https://example.com/coding/v1/", "https://example.com/coding"),
        ("'HTTPS://Example.com/Api/v1/messages'", "https://example.com/Api"),
        ("ｈｔｔｐｓ：／／example。com／v1", "https://example.com"),
        ("example.com/v1/anthropic", "https://example.com/v1/anthropic"),
        ("localhost:4000/v1", "http://localhost:4000"),
        ("https://example.com/v1/chat/completions", None),
        ("https://me:pw@example.com", None),
        ("https://example.com?key=1", None),
        ("https://example.com:99999", None),
        ("ftp://example.com", None),
        ("", None),
    ],
)
def test_a_pasted_url_is_cleaned_or_refused(pasted, url):
    assert endpoints.parse_base_url(pasted) == url


def test_the_key_file_keeps_the_users_lines_and_yields_to_the_environment(tmp_path, monkeypatch):
    environ = {"EXPORTED": "from the shell"}
    monkeypatch.setattr("os.environ", environ)
    own = "\ufeffexport MINE='a b' # mine\r\nEXPORTED=old\r\nHTTPS_PROXY=x\r\nBROKEN='"
    Path(tmp_path, "service.env").write_text(own)
    for key in ("first", "$ec#nd"):
        key_file.store(tmp_path, "HERMES_ROUTER_KEY_GLM", key)

    key_file.load(tmp_path, {"MINE", "EXPORTED"})
    assert environ == {
        "EXPORTED": "from the shell",
        "MINE": "a b",
        "HERMES_ROUTER_KEY_GLM": "$ec#nd",
    }
    with pytest.raises(UserError, match=r"service\.env: BROKEN"):
        key_file.load(tmp_path, {"BROKEN"})
