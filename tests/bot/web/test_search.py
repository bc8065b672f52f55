"""The workbench's list of iterations, and its search of the history."""

import json
import re
from dataclasses import replace

from router.model.events import VerdictGiven
from tests.bot.web.site import SCRIPT, SECRET, add_sample_work, link, serving, visible_text
from tests.router.harness import add_stored_event


async def names(site, query):
    page = await site.text(f"/iterations?{query}")
    return re.findall(r'/iterations/\d+[^"]*">[-\d]*([^<]*)<', page)


async def add_lane(harness, **fields):
    async with harness.store.transaction() as tx:
        return await tx.lanes.put(replace(await tx.lanes.get(1), id=0, **fields))


async def test_the_list_and_the_search_are_filtered_by_project_and_state(harness):
    async with serving(harness) as site:
        await add_sample_work(harness)
        blog = await add_lane(harness, project="blog", name="feeds", merged=True)
        async with harness.store.transaction() as tx:
            await add_stored_event(tx, "result", "The feeds export too.", "blog", blog.id)

        shop = ["faster-search", "login-rebuild", "export-orders"]
        assert await names(site, "") == ["feeds", *shop]
        assert await names(site, "project=shop") == ["project chat", *shop]
        assert await names(site, "state=waiting") == ["login-rebuild"]
        assert await names(site, "state=working") == ["faster-search"]
        assert await names(site, "state=active") == shop
        assert await names(site, "state=merged&project=shop") == []
        assert await names(site, "q=export") == ["feeds", "export-orders", "export-orders"]
        assert await names(site, "q=export+admin&project=shop") == ["export-orders"]
        assert await names(site, "q=export&state=merged") == ["feeds"]
        assert await names(site, "q=export&state=abandoned") == []


async def test_a_search_marks_its_words_however_they_are_typed(harness):
    async with serving(harness) as site:
        await harness.thread().say(f"{'long ' * 200}重构登录页 with Passkeys {SCRIPT} {SECRET}")
        for typed, marked in (("登录", "登录"), ("ＰＡＳＳ", "Pass"), ('"passkeys*', "Passkeys")):
            page = (await site.fetch("/iterations", params={"q": typed})).body
            assert f"<mark>{marked}</mark>" in page
            assert not re.search("<script|<img|sk-", page)
        for typed in ("%", "zanzibar", "NOT (", f"{SCRIPT} zanzibar"):
            page = (await site.fetch("/iterations", params={"q": typed})).body
            assert "Nothing was found" in page and "<script" not in page


async def test_a_beginning_finds_every_word_that_has_it_however_many_they_are(harness):
    words = ["cart", "carts", "cartón", "cars", "cat", *(f"car{n}" for n in range(20))]
    async with serving(harness) as site:
        async with harness.store.transaction() as tx:
            for word in words:
                await add_stored_event(tx, "result", f"Done: {word}", "shop", 1)
        for typed, hits in (("cart", 3), ("car", 24), ("car1+do", 11), ("cartz", 0)):
            assert len(await names(site, f"q={typed}")) == hits


async def test_a_review_is_found_as_sentences(harness):
    fault = {"where": "cart.py", "problem": "The total ignores tax."}
    verdict = {"verdict": "reject", "summary": "Not yet.", "faults": [fault], "tier": "T2"}
    text = json.dumps(verdict | {"documents": "", "questions": ""})
    async with serving(harness) as site:
        async with harness.store.transaction() as tx:
            await tx.events.add(VerdictGiven(text, "reject", "T2", "Codex"), await tx.lanes.get(1))
        found = visible_text(await site.text("/iterations?q=total"), "found")
    assert "review Not yet. · cart.py: The total ignores tax. shop" in found


async def test_search_says_that_it_needs_memory(harness):
    async with serving(harness, features={"memory": False}) as site:
        assert "needs features.memory" in visible_text(await site.text("/iterations?q=a"))


async def test_paging_neither_skips_nor_doubles_while_work_goes_on(harness):
    async def add(name):
        lane = await add_lane(harness, name=name)
        async with harness.store.transaction() as tx:
            await add_stored_event(tx, "result", "finished", lane=lane.id)

    async with serving(harness) as site:
        for n in range(100):
            await add(f"work-{n}")
        assert (await site.text("/")).count(">work-") == 10
        for start, path in enumerate(("/iterations", "/iterations?q=finished&project=shop")):
            seen = []
            while path:
                seen += re.findall(r">work-(\d+)", page := await site.text(path))
                path = link(page, "Older")
                await add(f"new-{start}-{len(seen)}")
                async with harness.store.transaction() as tx:
                    await tx.lanes.update(await tx.lanes.get(5), active_at=tx.now + len(seen))
            assert seen == [str(n) for n in reversed(range(100))]
