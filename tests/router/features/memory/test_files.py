"""USER.md and MEMORY.md: what goes in, what is refused, and what is never lost."""

import pytest

from router.features.memory.notices import MemoryChanged, MemoryOffered
from tests.router.features.memory.mind import TOKEN

REASON = "It decides how I write every reply."


async def test_the_user_adds_to_either_file_and_forgets_by_number_or_by_words(mind):
    for typed in (
        "add Prefer uv",
        "add 先写测试\r\n再写代码",
        "add --user 喜欢简短",
        "ADD Prefer pnpm",
    ):
        assert (await mind.reply(f"!memory {typed}")).why == "user"
    user, memory = (await mind.reply("!memory")).pages
    assert (user.entries, user.used, user.cap, memory.cap) == (("喜欢简短",), 4, 1375, 2200)
    assert mind.held() == ["Prefer uv", "先写测试\n再写代码", "Prefer pnpm"]
    assert "hand" not in [v.why for v in (await mind.reply("!memory versions")).versions]

    for typed, why in (("prefer", "several"), ("m9", "no_entry"), ("2", "no_entry")):
        assert (await mind.reply(f"!memory forget {typed}")).why == why
    await mind.reply("!memory forget Ｍ２")
    await mind.reply("!memory forget PNPM")
    assert mind.held() == ["Prefer uv"]
    assert await mind.channel.ask("!memory add") == ["Misused"]


async def test_each_refusal_is_told_and_recorded_with_its_class_and_no_secret(mind):
    await mind.harness.thread("login").say("begin")
    await mind.reply("!memory add --user Prefer uv")
    refused = {
        "Shop uses Redis": "project",
        "博客在/projects/blog/src里": "project",
        "2026-08-28-login needs a review": "project",
        "prefer  UV。": "duplicate",
        "one\n§\ntwo": "malformed",
        "one\n§": "malformed",
        "x" * 2201: "over_cap",
        "数据库密码是hunter22": "secret",
        "use sk-" + "a" * 30: "secret",
        f"it is {TOKEN}": "secret",
    }
    for text, why in refused.items():
        assert (await mind.reply(f"!memory add {text}")).why == why
    assert mind.held() == []
    recorded = await mind.refusals()
    assert [why for why, _, _ in recorded] == list(refused.values())
    assert {text for why, _, text in recorded if why == "secret"} == {""}


async def test_what_only_resembles_a_refusal_is_kept(mind):
    texts = [
        "Ask before a workshop",
        "Prefer tokenizer-v2 for counting",
        "Always write new scripts and services for Python 3.11",
        "Always write new scripts and services for Python 3.12",
    ]
    for text in texts:
        await mind.reply(f"!memory add {text}")
    assert mind.held() == texts


async def test_project_detail_is_laid_to_the_project_with_the_longest_name(mind):
    mind.host.machine.known["shop-admin"] = "/projects/shop-admin"
    assert (await mind.reply("!memory add shop-admin uses Vue")).detail == "shop-admin"


async def test_claude_must_give_a_reason_and_is_pointed_to_the_projects_documents(mind):
    told = await mind.call("save_memory", text="Be brief", constrains="  ")
    assert told.is_error and "constrains" in told.text
    told = await mind.call("save_memory", text="shop uses Redis", constrains=REASON)
    assert told.is_error and "DESIGN.md" in told.text
    assert [row[:2] for row in await mind.refusals()] == [
        ("no_reason", "claude"),
        ("project", "claude"),
    ]
    told = await mind.call("save_memory", text="Be brief", constrains=REASON, about_user=True)
    assert not told.is_error and mind.held("USER.md") == ["Be brief"]
    assert mind.channel.last(MemoryChanged).why == "claude"


async def test_past_80_percent_claudes_write_is_offered_to_the_user_across_a_restart(mind):
    mind.write("x" * 1749)
    assert not (await mind.call("save_memory", text="Be brief", constrains=REASON)).is_error
    assert (await mind.call("save_memory", text="Be kind", constrains=REASON)).is_error
    assert await mind.refusals() == [("nearly_full", "claude", "Be kind")]
    offer = mind.channel.last(MemoryOffered)
    assert (offer.text, offer.reason, mind.held()[1:]) == ("Be kind", REASON, ["Be brief"])

    await mind.harness.restart(crash=True)
    await mind.channel.press(*offer.actions)
    assert mind.channel.last(MemoryChanged).is_nearly_full
    assert (await mind.channel.press(*offer.actions)).why == "duplicate"
    assert mind.held()[1:] == ["Be brief", "Be kind"]


async def test_a_file_may_be_filled_to_its_cap_with_separators_counted(mind):
    mind.write("字" * 1370, book="USER.md")
    assert (await mind.reply("!memory add --user abc")).detail == "1376/1375"
    assert (await mind.reply("!memory add --user ab")).percent == 100


async def test_an_edit_by_hand_is_used_whole_and_every_version_can_be_restored(mind):
    await mind.reply("!memory add first")
    mind.write("by hand", long := "y" * 3000)
    await mind.channel.say("hello")
    assert f"by hand\n§\n{long}" in mind.host.runs[-1].spec.system
    (mind.folder / "MEMORY.md").unlink()

    gone, edited, first = (await mind.reply("!memory versions")).versions
    assert [v.why for v in (gone, edited, first)] == ["hand", "hand", "user"]
    await mind.reply(f"!memory restore v{edited.id}")
    assert mind.held() == ["by hand", long]
    await mind.reply(f"!memory restore {first.id}")
    assert mind.held() == ["first"]
    assert (await mind.reply(f"!memory versions {edited.id}")).versions == (first,)
    assert (await mind.reply("!memory restore 99")).why == "no_version"


@pytest.mark.parametrize(
    "text", ["一\n§\ntwo", "\ufeff一\r\n§\r\ntwo\r\n", "§\n一\n\n § \n\ntwo\n§\n"]
)
async def test_a_file_of_hermes_agent_is_read_however_an_editor_saved_it(mind, text):
    (mind.folder / "MEMORY.md").write_bytes(text.encode())
    await mind.reply("!memory add three")
    assert (mind.folder / "MEMORY.md").read_bytes() == "一\n§\ntwo\n§\nthree".encode()


async def test_a_linked_file_stays_a_link(mind, tmp_path):
    (shared := tmp_path / "theirs.md").write_text("one")
    (mind.folder / "MEMORY.md").symlink_to(shared)
    await mind.reply("!memory add two")
    assert shared.read_text(encoding="utf-8") == "one\n§\ntwo"


@pytest.mark.parametrize("data", ["简短".encode("gbk"), "brief".encode("utf-16-le")])
async def test_an_unreadable_file_is_told_once_costs_no_task_and_is_never_overwritten(mind, data):
    (mind.folder / "MEMORY.md").write_bytes(data)
    mind.write("Likes tea", book="USER.md")
    assert await mind.channel.ask("one") == ["MemoryNote.unreadable", "Answer"]
    assert await mind.channel.ask("two") == ["Answer"]
    assert "Likes tea" in mind.host.runs[-1].spec.system
    assert "MEMORY.md" in (await mind.reply("!memory add more")).detail
    assert "UTF-8" in (await mind.call("save_memory", text="more", constrains=REASON)).text
    assert (mind.folder / "MEMORY.md").read_bytes() == data


async def test_a_write_that_fails_is_told_and_leaves_no_version(mind):
    (mind.folder / ".MEMORY.md.partial").mkdir()
    assert "cannot be written" in (await mind.reply("!memory add one")).detail
    assert (await mind.reply("!memory versions")).why == "no_versions"


async def test_switched_off_it_adds_nothing_to_a_run_and_catches_up_when_switched_on(mind):
    mind.write("Likes tea", "Likes tea")
    mind.switch(memory=False)
    await mind.harness.restart()
    assert await mind.channel.ask("!search walrus") == ["Answer"]
    spec = mind.host.runs[-1].spec
    assert "Likes tea" not in spec.system and mind.held() == ["Likes tea"] * 2
    assert not {"save_memory", "search_history"} & {tool.name for tool in spec.tools}

    mind.switch(memory=True)
    await mind.harness.restart()
    assert len(await mind.found("walrus")) == 2
