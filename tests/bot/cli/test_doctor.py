"""`doctor` finds each problem, and gives its fix."""

import json

from tests.codex import CODEX, Responses
from tests.rig import HttpError, Proxy


async def examine(user):
    """The findings by check, a failure where there are several."""
    done = await user.shell("doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0 if report["ok"] else 1, "")
    assert all(f["mend"] for f in report["findings"] if f["state"] in ("fail", "warn"))
    assert user.discord.token not in done.stdout
    findings = sorted(report["findings"], key=lambda f: f["state"] == "fail")
    return {f["check"]: f"{f['state']}: {f['detail']} {f['mend']}" for f in findings}


async def test_doctor_names_every_fault_at_once_and_no_secret(user):
    model = {"base_url": user.world.model.url, "api_key_env": "KEY"}
    user.env = {"KEY": "the-provider-key"}
    user.agent.outage = HttpError(403, "the-provider-key has reached your 5-hour usage limit")
    user.discord.gateway.disallow_intents = True
    user.discord.deny(user.channel, "manage_threads")
    user.state.mkdir(parents=True)
    (user.state / "router.db").write_text("not a database" * 100)
    async with Proxy() as proxy, Proxy() as closed:
        await closed.stop()
        user.configure(
            language="en",
            data_dir=user.project / "README.md/data",
            discord={"proxy": proxy.url.replace("//", "//me:pw@")},
            voice={"url": closed.url, "api_key_env": "NO_VOICE_KEY"},
            projects={"old": {"path": "~/gone"}},
            providers=[
                {"name": "spent", **model},
                {"name": "keyless", **model, "api_key_env": "UNSET"},
                {"name": "sick", **model, "health_url": closed.url},
            ],
        )
        user.config_file.chmod(0o644)
        found = await examine(user)
    assert not user.discord.direct
    for check, state, words in [
        ("config", "warn", "chmod 600"),
        ("proxy", "ok", f"through {proxy.url.removeprefix('http://')}"),
        ("intents", "fail", "switch on Message Content Intent"),
        ("channels", "fail", "#shop the bot lacks Manage Threads."),
        ("provider.spent.request", "fail", "[secret] has reached"),
        ("provider.keyless.local", "fail", "UNSET"),
        ("provider.sick.local", "fail", "health_url"),
        ("provider.sick.request", "skip", ""),
        ("projects", "fail", "[projects.old]"),
        ("voice", "fail", "NO_VOICE_KEY"),
        ("disk", "fail", "data_dir"),
        ("database", "fail", "damaged"),
    ]:
        assert found[check].startswith(state) and words in found[check], found


async def test_doctor_tells_a_dead_proxy_from_a_bad_token_and_from_none(user):
    user.configure(language="en", claude={"command": "no-such-claude"})
    async with Proxy() as proxy:
        await proxy.stop()
        user.env = {"HTTPS_PROXY": proxy.url, "PATH": str(user.world.tmp)}
        found = await examine(user)
    assert "Start the proxy" in found["proxy"] and found["token"].startswith("skip")
    assert "Install git" in found["git"] and "no-such-claude" in found["claude"]

    user.env = {}
    user.configure(discord={"token": ""})
    assert "hermes-router init" in (await examine(user))["token"]
    assert not user.discord.rest.calls

    user.configure(discord={"token": "a-wrong-token"})
    found = await examine(user)
    assert found["proxy"].startswith("ok") and "Reset Token" in found["token"]


async def test_a_broken_config_is_a_finding_too(user):
    user.configure(discord={"tokn": user.discord.token})
    assert "Did you mean `token`" in (await examine(user))["config"]


async def test_doctor_misses_a_bound_channel_and_an_author_and_asks_codex(user):
    await user.start(language="en", review={"command": CODEX})
    user.config_file.chmod(0o600)
    user.env = {"GIT_AUTHOR_NAME": ""}
    async with Responses(user.world.home) as codex:
        found = await examine(user)
        assert found["config"].startswith("ok") and "Codex answers" in found["reviewer"]
        assert "user.name" in found["git"]

        codex.outage = HttpError(401, {"error": {"message": "bad key"}})
        user.discord.delete(user.channel)
        found = await examine(user)
        assert "codex login" in found["reviewer"] and "Invite it" in found["channels"]

    user.discord.add_channel("another")
    user.configure(review={"reviewer": "off"})
    found = await examine(user)
    assert "bind project shop" in found["channels"] and "reviewer" not in found


async def test_doctor_and_status_show_the_space_that_kept_files_take(user):
    await user.start(language="en")
    kept = user.world.home / ".local/share/hermes-router/shop-1/kept/login"
    kept.mkdir(parents=True)
    (kept / "db.sqlite3").write_bytes(bytes(3 * 2**20))
    for command in ("doctor", "status"):
        assert "closed worktrees take 3.0 MB" in (await user.shell(command)).stdout
