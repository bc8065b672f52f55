"""Draws docs/workbench.png: `python -m tests.bot.web.picture`. It needs `chromium` on PATH."""

import asyncio
import base64
import tempfile
from pathlib import Path

from relay import runs
from tests.bot.web import sample
from tests.bot.web.site import chromium, record_gateway, serving
from tests.router.features.delivery.shop import ShopProject
from tests.router.harness import RouterHarness

TARGET = Path(__file__).parents[3] / "docs/workbench.png"
PAGES = ("/", "/iterations/2", "/iterations/2/changes?file=orders.py")
WIDTH, HEIGHT, GAP = 390, 900, 16


async def draw(folder):
    shop = ShopProject(RouterHarness(folder), folder)
    await sample.open_shop(shop)
    async with serving(shop.harness) as site, chromium() as browser:
        await sample.export_orders(shop)
        await record_gateway(shop.harness, "connected")
        question = runs.Clarification("Should existing sessions stay signed in?", "", ())
        shop.turns.append(("", runs.Asked((question,))))
        await shop.harness.thread("Passkeys").say("Rebuild the login with passkeys")
        page = await browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        await page.goto(site.link)
        pictures = []
        for path in PAGES:
            await page.goto(site.url + site.prefix + path)
            pictures.append(base64.b64encode(await page.screenshot()).decode())
        size = {"width": len(PAGES) * (WIDTH + GAP) + GAP, "height": HEIGHT + 2 * GAP}
        sheet = await browser.new_page(viewport=size)
        await sheet.set_content(
            f'<body style="display: flex; gap: {GAP}px; margin: {GAP}px; background: #d5d9e0">'
            + "".join(f'<img src="data:image/png;base64,{picture}">' for picture in pictures)
        )
        await sheet.screenshot(path=TARGET)
    await shop.harness.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(draw(Path(scratch)))
