"""Who may read the workbench, and where its key and its cookie may go."""

import asyncio
import stat
from dataclasses import replace

from bot.web.access import AccessKey
from router.model.events import RuleUnmet
from tests.bot.web.site import Site, add_sample_work, free_port, new_session, other_server, serving
from tests.router.harness import QUOTA


async def test_a_visitor_who_is_not_signed_in_learns_only_how_to_sign_in(harness):
    async with serving(harness) as site, new_session() as stranger:
        await add_sample_work(harness)
        pages = set()
        for path in (
            *("/", "/iterations", "/iterations/3", "/iterations/99", "/healthz/../iterations"),
            *("/sign-in", "/sign-in?key=", "/sign-in?key=密钥", f"/sign-in?key={'0' * 64}"),
            *(f"{site.prefix}/", f"{site.prefix}/iterations/3", f"/{'0' * 32}/"),
        ):
            for cookie in ("", "hermes_router=", f"hermes_router={site.prefix[1:]}"):
                async with stranger.get(site.url + path, headers={"Cookie": cookie}) as response:
                    assert response.status == 401 and "Set-Cookie" not in response.headers, path
                    pages.add(await response.text())
        [page] = pages
        assert "hermes-router web" in page and "shop" not in page and site.prefix not in page


async def test_the_cookie_goes_to_no_other_server_and_theirs_do_no_harm(harness):
    async with serving(harness) as site, other_server() as (url, seen), new_session() as session:
        async with session.get(site.link) as landed:
            [cookie] = landed.history[0].cookies.values()
            assert cookie["httponly"] and "key" not in str(landed.url)
            assert cookie.value not in site.link
        for path in ("/", "/iterations", "/sign-in"):
            (await session.get(url + path)).release()
        assert [request.get("Cookie") for request in seen] == [None] * 3

        mixed = f'cart={{"a": "{"b" * 9000}"}}; hermes_router={cookie.value}; hermes_router=other'
        async with new_session() as bare, bare.get(landed.url, headers={"Cookie": mixed}) as page:
            assert page.status == 200


async def test_the_cookie_opens_no_page_under_another_prefix(harness):
    async with serving(harness) as site, new_session() as session:
        key = AccessKey.load(harness.router.app.settings.state_dir)
        headers = {"Cookie": f"hermes_router={key.cookie}"}
        for prefix, status in ((key.prefix, 200), (f"/{'0' * 32}", 401)):
            async with session.get(f"{site.url}{prefix}/", headers=headers) as response:
                assert response.status == status


async def test_health_and_metrics_are_open_and_hold_no_private_text(harness):
    async with serving(harness) as site, new_session() as stranger:
        async with harness.store.transaction() as tx:
            await tx.events.add(RuleUnmet("zebra", "zebra-first"), await tx.lanes.get(1))
        harness.host.next_run(replace(QUOTA, message="zebra is out of credit"))
        await harness.thread("zebra title").say("zebra request")
        assert "zebra is out of credit" in await site.text("/")
        for path, fact in (("/healthz", '"trouble": "quota"'), ("/metrics", 'part="rule"} 1')):
            async with stranger.get(site.url + path) as response:
                assert fact in (text := await response.text()) and "zebra" not in text


async def test_the_key_is_private_outlasts_a_restart_and_can_be_replaced(user):
    user.configure(web={"port": (port := free_port())})
    early = await user.shell("web")
    link, key = early.stdout.strip(), early.stdout.strip().partition("key=")[2]
    assert "还没有运行" in early.stderr
    assert stat.S_IMODE((user.state / "web.key").stat().st_mode) == 0o600
    await user.start(bind=False)
    async with new_session() as session:
        await (site := Site(session, port)).sign_in(link)
        await user.bot.restart()
        assert (await site.fetch("/")).status == 200
        assert (await user.shell("web")).stdout == early.stdout

        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"GET /sign-in?key={key} HTTP/broken\r\n\r\n".encode())
        assert b" 400 " in await reader.readline()
        writer.close()
        assert key[:16] not in user.log() and site.prefix not in user.log()

        new_link = (await user.shell("web", "--new-key")).stdout.strip()
        assert (await site.fetch("/")).status == (await session.get(link)).status == 401
        await site.sign_in(new_link)


async def test_an_emptied_key_file_lets_nobody_in(harness):
    async with serving(harness) as site, new_session() as stranger:
        (harness.router.app.settings.state_dir / "web.key").write_text("\n")
        assert (await stranger.get(f"{site.url}/sign-in?key=")).status == 401
        assert (await site.fetch("/")).status == 401


async def test_no_link_is_printed_that_would_lead_to_another_program_or_to_nothing(user):
    async with other_server() as (url, _):
        for port, cause in ((int(url.rpartition(":")[2]), "is held by"), (0, "is off")):
            user.configure(web={"port": port}, language="en")
            done = await user.shell("web")
            assert (done.returncode, done.stdout) == (78, "") and cause in done.stderr
