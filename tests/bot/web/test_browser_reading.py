"""Reading a whole iteration in real Chromium, with no JavaScript, on a phone and on a desktop."""

import pytest

from relay.browsing import documents
from tests.bot.web import sample
from tests.bot.web.site import serving

pytestmark = pytest.mark.browser

WORDS = {"en": ("Changes", "Files"), "zh": ("改动", "文件")}
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


class Reader:
    """A browser tab. `look` leaves a screenshot in the test's temporary directory."""

    def __init__(self, page, folder):
        self.page, self._folder, self.fetched, self.complaints = page, folder, [], []
        page.set_default_timeout(15_000)
        page.on("request", lambda request: self.fetched.append(request.url))
        page.on("console", lambda message: self.complaints.append(message.text))

    async def look(self, name):
        picture = await self.page.screenshot(path=self._folder / f"{name}.png", full_page=True)
        width = await self.page.evaluate("document.documentElement.scrollWidth")
        assert width == self.page.viewport_size["width"], f"{name} scrolls sideways"
        return picture

    async def tap(self, target):
        assert (await target.bounding_box())["height"] >= 44
        await target.click()

    async def open_tab(self, name):
        await self.tap(self.page.locator(".tabs").get_by_role("link", name=name))

    async def style(self, selector, name):
        read = "(element, name) => getComputedStyle(element)[name]"
        return await self.page.locator(selector).first.evaluate(read, name)


@pytest.mark.parametrize(
    ("width", "language", "scheme"), [(375, "zh", "dark"), (1280, "en", "light")]
)
async def test_a_search_leads_to_a_story_its_diff_and_its_files(
    shop, browser, tmp_path, width, language, scheme
):
    size, (changes, files) = {"width": width, "height": 800}, WORDS[language]
    page = await browser.new_page(viewport=size, color_scheme=scheme, java_script_enabled=False)
    reader = Reader(page, tmp_path)
    await sample.open_shop(shop)
    async with serving(shop.harness) as site:
        await sample.export_orders(shop)
        await shop.harness.thread("Login").say("Rebuild the login")

        await page.goto(f"{site.link}&lang={language}")
        await reader.look("home")
        await search_for_the_export(reader)
        await read_the_story(reader)
        await reader.open_tab(changes)
        await add_files(shop, screenshot=await read_the_diff(reader))
        await reader.open_tab(files)
        await read_the_files(reader)

        assert (await page.locator("html").get_attribute("lang")).startswith(language)
    assert reader.complaints == [] and all(url.startswith(site.url) for url in reader.fetched)


async def search_for_the_export(reader):
    await reader.page.get_by_role("searchbox").fill("orders as csv")
    await reader.page.get_by_role("searchbox").press("Enter")
    await (found := reader.page.locator("#found")).wait_for()
    await reader.look("search")
    assert sample.REQUEST in (text := await found.inner_text()) and "login" not in text
    await found.locator("a[href*='/iterations/']").first.click()


async def read_the_story(reader):
    page = reader.page
    await page.get_by_role("heading", name="Orders export as CSV").wait_for()
    await reader.look("story")
    text = await page.locator("main").inner_text()
    told = (sample.REQUEST, sample.QUESTION, "Rows are streamed", sample.FAULT, "It does as asked.")
    assert sorted(told, key=text.index) == list(told)
    assert await page.get_by_role("cell", name="2.4 s").is_visible()
    assert await page.get_by_role("link", name="RFC 4180").is_visible()


async def read_the_diff(reader):
    file = reader.page.locator(".file", has_text="orders.py")
    await file.wait_for()
    picture = await reader.look("changes")
    assert await file.locator("del").all_inner_texts() == ["    return Order.objects.all()[:limit]"]
    assert "@admin_only" in await file.locator("ins").all_inner_texts()
    assert await reader.style("ins .k", "color") != await reader.style("ins", "color")
    added, removed = [await reader.style(row, "background") for row in (".added", ".removed")]
    assert added != removed
    await reader.tap(file.locator("summary"))
    assert not await file.locator("del").is_visible()
    return picture


async def add_files(shop, screenshot):
    async with shop.harness.store.transaction() as tx:
        workspace = (await tx.lanes.get(2)).workspace
    documents.keep_screenshot(workspace, "orders-phone.png", screenshot)
    folder = f"{workspace.workdir}/features/{workspace.iteration}/deliverables"
    shop.sh(f"mkdir {folder}; echo '{SVG}' > {folder}/chart.svg")


async def read_the_files(reader):
    page = reader.page
    await page.wait_for_url("**/files*")
    await reader.look("files")
    assert await page.locator("#screenshots img").evaluate("picture => picture.naturalWidth") > 0
    await reader.tap(page.get_by_role("link", name="chart.svg"))
    await page.get_by_text(SVG).wait_for()
    await reader.look("file")
    assert await page.locator("script, svg").count() == 0
    async with page.expect_download() as download:
        await reader.tap(page.locator(".download"))
    assert (await download.value).suggested_filename == "chart.svg"
