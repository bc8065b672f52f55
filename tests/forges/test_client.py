"""How a forge is found and reached: remotes, tokens, the proxy, outages and rate limits."""

import os
from types import SimpleNamespace

import pytest
from aiohttp import web

from bot import app
from bot.cli.doctor import forge_check
from bot.cli.doctor.findings import DoctorContext
from bot.config import Config, DiscordSettings
from bot.forges import ConfiguredForges
from bot.render.catalogue import Catalogue
from relay.forges import remotes
from relay.forges.base import (
    CheckState,
    CommitCheck,
    ForgeRefusal,
    ForgeRefusedError,
    ForgeUnavailableError,
)
from relay.local import LocalHost
from relay.masking import Mask
from tests.rig.loopback import serve
from tests.rig.proxy import Proxy

TOKEN = "client-test-token"
NOW = 1_000_000
BRANCH = {"ref": "main", "sha": "c" * 40}
PULL = {"number": 1, "html_url": "javascript:x", "state": "open", "head": BRANCH, "base": BRANCH}
JOB = CommitCheck("test", CheckState.FAILED, summary="the summary", job=7)


async def scripted():
    """A server that gives its `replies` in order, and then `PULL`."""
    server = SimpleNamespace(replies=[], seen=[])

    async def handle(request):
        server.seen.append((request.raw_path, request.headers.get("Authorization")))
        return server.replies.pop(0) if server.replies else web.json_response(PULL)

    application = web.Application()
    application.router.add_route("*", "/{path:.*}", handle)
    server.runner, server.url = await serve(application)
    return server


@pytest.fixture
async def elsewhere():
    yield (server := await scripted())
    await server.runner.cleanup()


@pytest.fixture
async def site(monkeypatch):
    site = await scripted()
    monkeypatch.setenv("FORGE_TOKEN", f"{TOKEN}\n")
    site.now = NOW
    site.config = Config(forges=[{"kind": "github", "url": site.url, "token_env": "FORGE_TOKEN"}])
    forges = ConfiguredForges(lambda: site.config, None, Mask(()), lambda: site.now)
    site.forge = lambda name="shop": forges.find(f"{site.url}/dev/{name}.git")
    yield site
    await site.runner.cleanup()


def reply(status, message="", headers=None):
    return web.json_response({"message": message}, status=status, headers=headers)


async def failure(call, kind=ForgeUnavailableError):
    with pytest.raises(kind) as caught:
        await call
    return caught.value


@pytest.mark.parametrize(
    ("forge", "remote", "name"),
    [
        ("https://github.com", "https://GitHub.com/dev/shop.git/", "shop"),
        ("https://github.com", "https://me:pw@github.com:443/dev/.github", ".github"),
        ("https://github.com", "git@github.com:dev/shop.js.git", "shop.js"),
        ("https://github.com", "ssh://git@ssh.github.com:443/dev/shop.git", "shop"),
        ("https://a.example:3000/git", "https://a.example:3000/git/dev/shop", "shop"),
        ("https://a.example:3000/git", "ssh://git@a.example:2222/dev/shop.git", "shop"),
        ("https://a.example/git", "https://a.example/gitlab/dev/shop", None),
        ("https://a.example", "https://a.example:8443/dev/shop", None),
        ("https://github.com", "http://github.com/dev/shop", None),
        ("https://github.com", "https://github.com@a.example/dev/shop", None),
        ("https://github.com", "https://github.com.a.example/dev/shop", None),
        ("https://github.com", "https://github.com/dev/..", None),
        ("https://github.com", "https://github.com:port/dev/shop", None),
        ("https://github.com", "/srv/github.com:dev/shop", None),
    ],
)
def test_a_remote_belongs_only_to_the_forge_that_it_names(forge, remote, name):
    assert remotes.repository_on(forge, remote) == (name and ("dev", name))


async def test_an_outage_is_waited_out_for_longer_each_time_and_by_every_repository(site):
    site.replies += [
        reply(502),
        web.Response(text="<html>Sign in to the Wi-Fi"),
        *map(reply, [500] * 5),
    ]
    waits = []
    for _ in range(7):
        waits.append((await failure(site.forge().pull(1))).retry_after)
        site.now += waits[-1] - 1
        assert (await failure(site.forge("blog").pull(1))).retry_after == 1
        site.now += 1

    assert waits == [30, 60, 120, 240, 480, 600, 600] and len(site.seen) == 7
    await site.forge().pull(1)
    await site.runner.cleanup()
    assert (await failure(site.forge().pull(1))).retry_after == 30


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (429, "", {"Retry-After": "90"}, 90),
        (429, "", {"Retry-After": "9" * 30}, 3600),
        (429, "", {}, 60),
        (403, "", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(NOW + 900)}, 900),
        (403, "", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(NOW - 900)}, 60),
        (403, "You have exceeded a secondary rate limit.", {}, 60),
    ],
)
async def test_a_rate_limit_is_respected(site, status, message, headers, wait):
    site.replies.append(reply(status, message, headers))

    assert (await failure(site.forge().pull(1))).retry_after == wait


async def test_a_refusal_is_explained_without_the_token_and_is_not_retried(site):
    site.replies.append(reply(403, f"{TOKEN} may\nnot", {"X-RateLimit-Remaining": "4000"}))

    refused = await failure(site.forge().pull(1), ForgeRefusedError)

    assert (refused.reason, str(refused)) == (ForgeRefusal.FORBIDDEN, "[secret] may not")
    assert site.seen == [("/api/v3/repos/dev/shop/pulls/1", f"Bearer {TOKEN}")]


async def test_a_rename_is_followed_but_the_token_never_leaves_the_forge(site, elsewhere):
    site.replies.append(reply(301, headers={"Location": "/api/v3/repositories/9/pulls/1"}))
    assert (await site.forge().pull(1)).url == ""  # it was no web address
    assert site.seen[-1] == ("/api/v3/repositories/9/pulls/1", f"Bearer {TOKEN}")

    away = {"Location": f"{elsewhere.url}/log?sig=a%2Fb"}
    site.replies += [reply(302, headers=away) for _ in range(3)]
    elsewhere.replies.append(web.Response(text="the log"))
    await failure(site.forge().pull(1), ForgeRefusedError)
    assert await site.forge().log(JOB) == "the log"
    assert elsewhere.seen == [("/log?sig=a%2Fb", None)]

    await elsewhere.runner.cleanup()
    assert await site.forge().log(JOB) == "the summary"


async def test_an_endless_list_is_refused_rather_than_cut_short(site):
    site.replies += [web.json_response([], headers={"Link": '<x>; rel="next"'}) for _ in range(60)]

    assert "over 50 pages" in str(await failure(site.forge().comments(1), ForgeRefusedError))


async def test_a_forge_on_the_internet_is_reached_through_discords_proxy(site, monkeypatch):
    async with Proxy() as proxy:
        site.config = site.config.model_copy(update={"discord": DiscordSettings(proxy=proxy.url)})
        await site.forge().pull(1)
        assert proxy.seen == []

        monkeypatch.setattr("bot.config.is_direct", lambda url: False)
        await site.forge().pull(1)
        assert proxy.seen == ["GET /api/v3/repos/dev/shop/pulls/1"]


@pytest.mark.parametrize("variable", ["", "token-from-the-variable"])
async def test_github_com_takes_gh_token_or_the_login_and_no_child_gets_it(
    variable, tmp_path, monkeypatch
):
    gh = tmp_path / "gh"
    gh.write_text('#!/bin/sh\necho warning >&2; echo "${GITHUB_TOKEN:-token-from-the-login}"\n')
    gh.chmod(0o755)
    environ = {"PATH": f"{tmp_path}:/usr/bin:/bin", "HOME": os.environ["HOME"]}
    monkeypatch.setattr(os, "environ", environ | {"GH_TOKEN": variable, "GITHUB_TOKEN": "other"})
    config = Config()
    mask = Mask(config.secrets)
    async with LocalHost.open(app.machine(config, None, tmp_path / "processes")) as host:
        forge = ConfiguredForges(lambda: config, host, mask, float).find("git@github.com:dev/shop")

        token = await forge.token()

        assert token == (variable or "token-from-the-login") and mask(token) == "[secret]"
        assert token not in (await host.shell("/", "env", 30)).output


@pytest.mark.parametrize(
    ("answer", "state", "words"),
    [
        ((200, {"login": "dev"}), "ok", "as dev"),
        ((403, {}), "ok", "was not tried"),
        ((401, {}), "fail", "put it in FORGE_TOKEN"),
        ((404, {}), "fail", "Check `url` and `kind`"),
        ((502, {}), "fail", "HTTP 502"),
    ],
)
async def test_doctor_tries_each_forges_token(site, answer, state, words):
    site.replies.append(web.json_response(answer[1], status=answer[0]))
    ctx = DoctorContext(site.config, None, None, None, Catalogue(Config(language="en")))

    [finding] = [finding async for finding in forge_check.forges(ctx)]

    assert finding.state == state and words in str(finding)
