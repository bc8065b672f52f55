"""The workbench in real Chromium. Screenshots are left in each test's temporary directory."""

import pytest

from tests.bot.web.site import SCRIPT, add_sample_work, other_server, serving

pytestmark = pytest.mark.browser

LONG = "unbroken" * 400


@pytest.mark.parametrize(("language", "scheme"), [("zh", "light"), ("en", "dark")])
async def test_on_a_phone_a_request_stays_text_and_nothing_scrolls_sideways(
    harness, browser, tmp_path, language, scheme
):
    async def look(name):
        await page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert await page.evaluate("document.documentElement.scrollWidth") == 375
        assert await page.locator("script, img").count() == 0 and await page.title() != "ran"

    page = await browser.new_page(viewport={"width": 375, "height": 700}, color_scheme=scheme)
    complaints, fetched = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: fetched.append(request.url))
    async with serving(harness) as site:
        await (thread := harness.thread(f"odd {LONG[:90]}")).say(SCRIPT)
        await thread.say(f"{LONG} the end")
        await add_sample_work(harness)

        await page.goto(f"{site.link}&lang={language}")
        await look("home")
        paper = await page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert paper == {"light": "rgb(245, 246, 248)", "dark": "rgb(17, 20, 25)"}[scheme]
        await page.get_by_role("link", name="shop").click()
        await look("project")
        await page.get_by_role("link", name="-odd").click()
        assert await page.get_by_text(SCRIPT, exact=True).is_visible()
        is_clipped = "text => text.scrollHeight > text.clientHeight"
        assert await (folded := page.locator(".folded").first).evaluate(is_clipped)
        await page.locator("summary").first.click()
        assert not await folded.evaluate(is_clipped)
        await look("story")
        assert (await page.locator("html").get_attribute("lang")).startswith(language)
    assert complaints == [] and all(url.startswith(site.url) for url in fetched)


@pytest.mark.parametrize(("host", "width"), [("127.0.0.1", 375), ("localhost", 1280)])
async def test_signing_in_needs_no_script_and_a_dev_server_gets_nothing(
    harness, browser, tmp_path, host, width
):
    page = await browser.new_page(
        java_script_enabled=False, viewport={"width": width, "height": 700}
    )
    async with serving(harness) as site, other_server() as (dev, seen):
        url, link, dev = (one.replace("127.0.0.1", host) for one in (site.url, site.link, dev))
        assert (await page.goto(f"{url}{site.prefix}/?lang=zh")).status == 401
        await page.screenshot(path=tmp_path / "sign-in.png")
        assert await page.get_by_text("hermes-router web").is_visible()
        assert (await page.goto(link)).status == 200 and page.url == f"{url}{site.prefix}/"
        assert (await page.reload()).status == 200
        for path in ("/", "/iterations", "/sign-in"):
            await page.goto(dev + path)
        assert len(seen) >= 3 and not [h for h in seen if "Cookie" in h]
        assert all(h.get("Referer", dev).startswith(dev) for h in seen)
