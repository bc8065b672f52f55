"""What the user sees of providers' published errors, through the real `claude` and `codex`."""

import base64
import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from aiohttp import web

from tests.agent import bash, ours
from tests.codex import verdict
from tests.rig import CLAUDE, HttpError, model_server
from tests.rig.loopback import serve

WORDS = {
    "en": {
        "retry": "Retry",
        "review": "Review again",
        "quota": "is out of quota",
        "balance": "Top it up",
        "plan": "Renew or upgrade",
        "model": "does not offer this model",
        "account": "locked or restricted",
        "login": "Log in again",
        "merged": "into `main`",
    },
    "zh": {
        "retry": "重试",
        "review": "重新评审",
        "quota": "额度",
        "balance": "充值",
        "plan": "续费或升级",
        "model": "用不了这个模型",
        "account": "锁定或受限",
        "login": "重新登录",
        "merged": "已合并到 `main`",
    },
}
EXTRA_USAGE = "You're out of extra usage. Add more at claude.ai/settings/usage and keep going."
MEMBERSHIP = HttpError.of(
    402, "invalid_request_error", "We're unable to verify your membership benefits at this time."
)
AT_ONCE = {"x-should-retry": "false"}  # spares the test the CLI's own retries
NO_BACKOFF = {"first": "1h", "max": "1h"}


def glm(code, message):
    return HttpError(429, {"error": {"code": str(code), "message": message}}, AT_ONCE)


def conversation(user):
    return [text.strip() for text in user.agent.turns[-1].history]


@pytest.mark.parametrize("language", WORDS)
async def test_an_account_fault_is_held_with_its_fix_and_the_session_is_kept(user, language):
    words = WORDS[language]
    await user.start(language=language, backoff=NO_BACKOFF)
    thread = user.thread()
    await user.say(thread, "use Redis")
    faults = {
        "balance": HttpError.of(400, "invalid_request_error", EXTRA_USAGE),
        "plan": glm(1309, "您的GLM Coding Plan套餐已到期，暂无法使用"),
        "model": glm(1311, "当前订阅套餐暂未开放glm-5.2权限"),
        "account": glm(1112, "您的账户已被锁定，请联系客服解锁"),
    }
    for fix, user.agent.outage in faults.items():
        held = await user.say(thread, "two" if fix == "balance" else "!retry", words[fix])
        assert held.pinged and "🔑" in held.content
    user.agent.outage = None
    await user.discord.click(held, words["retry"])
    await user.sees(thread, "echo: ", held)
    assert {"use Redis", "two"} <= set(conversation(user))


@pytest.mark.parametrize("language", WORDS)
async def test_a_quota_that_mentions_a_balance_resumes_at_its_reset_time(user, language):
    await user.start(language=language, backoff=NO_BACKOFF)

    def limited(request):
        reset = datetime.now(timezone(timedelta(hours=8))) + timedelta(seconds=2)
        user.world.model.respond = user.agent
        return glm(
            1316,
            "Usage limit reached for the past 5 hours. Insufficient balance for extra usage. "
            f"Resets at {reset:%Y-%m-%d %H:%M:%S}.",
        )

    user.world.model.respond = limited
    parked = await user.say(thread := user.thread(), "work", WORDS[language]["quota"])
    assert "⏸️" in parked.content
    await user.sees(thread, "echo: work")


async def test_a_membership_check_is_retried_and_is_held_only_if_it_keeps_failing(user):
    await user.start(language="en", backoff={"first": "1s", "max": "1s"})
    thread, errors = user.thread(), [MEMBERSHIP]
    user.world.model.respond = lambda request: errors.pop() if errors else user.agent(request)
    await user.say(thread, "one")
    assert not errors and "membership" not in "".join(user.shown(thread))
    user.agent.outage = MEMBERSHIP
    await user.say(thread, "two", WORDS["en"]["plan"])


@pytest.mark.parametrize("language", WORDS)
async def test_an_expired_login_is_held_with_the_command_that_renews_it(user, language):
    login = {"accessToken": "", "refreshToken": "", "expiresAt": 0, "scopes": ["user:inference"]}
    (folder := user.world.home / ".claude").mkdir(exist_ok=True)
    (folder / ".credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    on_loopback = {"env": {"HTTPS_PROXY": user.world.model.url}}
    (folder / "settings.json").write_text(json.dumps(on_loopback))
    user.env["ANTHROPIC_API_KEY"] = ""
    await user.start(language=language)
    held = await user.say(user.thread(), "work", WORDS[language]["login"])
    command = f"{CLAUDE} auth login"
    assert command in held.content
    assert command in (await user.shell("doctor")).stdout
    assert command in (await user.shell("relay", stdin="work")).stdout


async def test_a_request_that_the_model_refuses_fails_alone(user, monkeypatch):
    answer = model_server._message

    def refusing(request, reply):
        is_refused = "tabooword" in json.dumps(request.body)
        return answer(request, reply) | ({"stop_reason": "refusal"} if is_refused else {})

    monkeypatch.setattr(model_server, "_message", refusing)
    await user.start(language="en")
    thread = user.thread()
    await user.say(thread, "use Redis")
    await user.say(thread, "write about tabooword", "That did not work")
    await user.say(thread, "three")
    assert "use Redis" in conversation(user)


@pytest.fixture
async def expired_chatgpt_login(user, codex):
    """Returns a function that puts Codex on a login whose refresh is refused."""

    async def refuse(_):
        return web.json_response({"error": {"code": "refresh_token_expired"}}, status=401)

    app = web.Application()
    app.router.add_post("/token", refuse)
    runner, url = await serve(app)
    user.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{url}/token"
    home = user.world.home / ".codex"
    (home / ".env").write_text(f"HTTPS_PROXY={url}\n")  # keeps all else on loopback

    def log_in():
        claims = base64.urlsafe_b64encode(b'{"email": "rig@example.invalid"}').decode().rstrip("=")
        tokens = dict.fromkeys(("id_token", "access_token"), f"e30.{claims}.rig")
        tokens |= {"refresh_token": "rig", "account_id": "rig"}
        saved = {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        (home / "auth.json").write_text(json.dumps(saved))
        config = (home / "config.toml").read_text()
        settings = f'chatgpt_base_url = "{url}"\n{config}requires_openai_auth = true\n'
        (home / "config.toml").write_text(settings)
        return lambda: (home / "config.toml").write_text(config)

    yield log_in
    await runner.cleanup()


@pytest.mark.parametrize("language", WORDS)
async def test_a_review_that_codex_refuses_asks_the_user_and_merges_once_it_is_fixed(
    user, codex, expired_chatgpt_login, language
):
    words = WORDS[language]
    commit = bash("echo 1 > a.txt && git add -A && git commit -qm work")
    user.agent.on("change", commit, ours("deliver", tier="T1", summary="a"), "changed")
    await user.start(language=language, claude={"allowed_tools": ["Bash"]}, backoff=NO_BACKOFF)
    thread = user.thread()
    await user.say(thread, "change", "changed")

    codex.outage = HttpError(429, {"error": {"type": "usage_not_included"}})
    asked = await user.say(thread, "finish iteration", "upgrade to Plus")
    assert words["plan"] in asked.content and asked.pinged

    async def again(outage, quoted, fix):
        codex.outage = outage
        await user.discord.click(asked, words["review"])
        message = await user.sees(thread, quoted, asked)
        assert words[fix] in message.content
        return message

    detail = "The 'rig' model is not supported when using Codex with a ChatGPT account."
    asked = await again(HttpError(400, {"detail": detail}), "model is not supported", "model")
    depleted = {"x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted"}
    limit = HttpError(429, {"error": {"type": "usage_limit_reached"}}, depleted)
    asked = await again(limit, "workspace is out of credits", "balance")
    undo = expired_chatgpt_login()
    asked = await again(HttpError(401, {}), "access token could not be refreshed", "login")
    assert "codex login" in asked.content

    undo()
    codex.outage, codex.respond = None, lambda _: verdict()
    await user.discord.click(asked, words["review"])
    await user.sees(thread, words["merged"], asked)
