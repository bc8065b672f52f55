"""Draws the README's picture with simcord's preview: `python -m tests.picture`.

It needs `simcord[screenshot]`, `chromium` on PATH, and a Chinese font.
"""

import asyncio
import shutil
from functools import partialmethod
from pathlib import Path

from playwright.async_api import BrowserType

from tests.agent import ask
from tests.rig import World, tool_use
from tests.simulated import open_thread, shown, simulated
from tests.user import UserSetup

STORIES = {
    "en": (
        "Product page",
        "Why is the product page slow?",
        "Each view makes 42 database queries. I joined them into 3, and the tests pass.",
        "Add a cache too.",
        "Where should the cache live?",
        {
            "Redis (Recommended)": "Shared by both servers; one more service to run.",
            "In memory": "Nothing to install; each server has its own copy.",
        },
    ),
    "zh": (
        "商品页优化",
        "商品页太慢了，看看怎么回事。",
        "每次打开要查 42 次数据库。已经合并成 3 次，测试都通过了。",
        "再加个缓存。",
        "缓存放在哪里？",
        {
            "Redis（推荐）": "两台服务器共用，但要多跑一个服务。",
            "进程内存": "不用装东西，但每台服务器各存一份。",
        },
    ),
}


async def draw(language, title, request, answer, follow_up, asked, options):
    listed = [{"label": label, "description": text} for label, text in options.items()]
    async with World() as world:
        user = UserSetup(world)
        question = {"question": asked, "header": "Cache", "options": listed, "multiSelect": False}
        edit = tool_use("Write", file_path="products.py", content="QUERIES = 3\n")
        user.agent.on(request, edit, answer)
        user.agent.on(follow_up, ask(question))
        async with simulated(user, language=language) as sim:
            await sim.user.send(sim.channel, "bind project shop")
            thread = await open_thread(sim, title)
            for words, reply in ((request, answer), (follow_up, asked)):
                await sim.user.send(thread, words)
                await shown(thread, reply)
            view = {"viewers": [sim.user], "layout": "channel", "width": 560, "height": 860}
            async with sim.env.preview(thread, **view) as preview:
                target = Path(__file__).parents[1] / f"docs/thread.{language}.png"
                await preview.screenshot(target, mode="viewport", allow_incomplete=True)


if __name__ == "__main__":
    BrowserType.launch = partialmethod(BrowserType.launch, executable_path=shutil.which("chromium"))
    for language, story in STORIES.items():
        asyncio.run(draw(language, *story))
