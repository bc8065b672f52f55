"""USER.md and MEMORY.md: what goes in, what is refused, and what is never lost."""

import pytest

from router.features.memory.notices import MemoryChanged, MemoryOffered
from tests.router.features.memory.memory_harness import TOKEN

REASON = "It decides how I write every reply."


async def test_the_user_adds_to_either_file_and_forgets_by_number_or_by_words(memory):
    for typed in (
        "add Prefer uv",
        "add 先写测试\r\n再写代码",
        "add －－ｕｓｅｒ 喜欢简短",
        "ADD Prefer pnpm",
    ):
        assert (await memory.reply(f"!memory {typed}")).why == "user"
    user, general = (await memory.reply("!memory")).pages
    assert (user.entries, user.used, user.cap, general.cap) == (("喜欢简短",), 4, 1375, 2200)
    assert memory.entries() == ["Prefer uv", "先写测试\n再写代码", "Prefer pnpm"]
    assert "hand" not in [v.why for v in (await memory.reply("!memory versions")).versions]

    for typed, why in (("prefer", "several"), ("m9", "no_entry"), ("2", "no_entry")):
        assert (await memory.reply(f"!memory forget {typed}")).why == why
    await memory.reply("!memory forget Ｍ２")
    await memory.reply("!memory forget PNPM")
    assert memory.entries() == ["Prefer uv"]
    assert await memory.channel.ask("!memory add") == ["Misused"]


async def test_each_refusal_is_told_and_recorded_with_its_class_and_no_secret(memory):
    await memory.harness.thread("login").say("begin")
    await memory.reply("!memory add --user Prefer uv")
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
        assert (await memory.reply(f"!memory add {text}")).why == why
    assert memory.entries() == []
    recorded = await memory.refusals()
    assert [why for why, _, _ in recorded] == list(refused.values())
    assert {text for why, _, text in recorded if why == "secret"} == {""}


async def test_what_only_resembles_a_refusal_is_kept(memory):
    texts = [
        "Ask before a workshop",
        "Prefer tokenizer-v2 for counting",
        "Always write new scripts and services for Python 3.11",
        "Always write new scripts and services for Python 3.12",
    ]
    for text in texts:
        await memory.reply(f"!memory add {text}")
    assert memory.entries() == texts


async def test_project_detail_is_laid_to_the_project_with_the_longest_name(memory):
    memory.host.machine.known["shop-admin"] = "/projects/shop-admin"
    assert (await memory.reply("!memory add shop-admin uses Vue")).detail == "shop-admin"


async def test_claude_must_give_a_reason_and_is_pointed_to_the_projects_documents(memory):
    told = await memory.call("save_memory", text="Be brief", constrains="  ")
    assert told.is_error and "constrains" in told.text
    told = await memory.call("save_memory", text="shop uses Redis", constrains=REASON)
    assert told.is_error and "DESIGN.md" in told.text
    assert [row[:2] for row in await memory.refusals()] == [
        ("no_reason", "claude"),
        ("project", "claude"),
    ]
    told = await memory.call("save_memory", text="Be brief", constrains=REASON, about_user=True)
    assert not told.is_error and memory.entries("USER.md") == ["Be brief"]
    assert memory.channel.last(MemoryChanged).why == "claude"


async def test_past_80_percent_claudes_write_is_offered_to_the_user_across_a_restart(memory):
    memory.write("x" * 1749)
    assert not (await memory.call("save_memory", text="Be brief", constrains=REASON)).is_error
    assert (await memory.call("save_memory", text="Be kind", constrains=REASON)).is_error
    assert await memory.refusals() == [("nearly_full", "claude", "Be kind")]
    offer = memory.channel.last(MemoryOffered)
    assert (offer.text, offer.reason, memory.entries()[1:]) == ("Be kind", REASON, ["Be brief"])

    await memory.harness.restart(crash=True)
    await memory.channel.press(*offer.actions)
    assert memory.channel.last(MemoryChanged).is_nearly_full
    assert (await memory.channel.press(*offer.actions)).why == "duplicate"
    assert memory.entries()[1:] == ["Be brief", "Be kind"]


async def test_a_file_may_be_filled_to_its_cap_with_separators_counted(memory):
    memory.write("字" * 1370, file="USER.md")
    assert (await memory.reply("!memory add --user abc")).detail == "1376/1375"
    assert (await memory.reply("!memory add --user ab")).percent == 100


async def test_an_edit_by_hand_is_used_whole_and_every_version_can_be_restored(memory):
    await memory.reply("!memory add first")
    memory.write("by hand", long := "y" * 3000)
    await memory.channel.say("hello")
    assert f"by hand\n§\n{long}" in memory.host.runs[-1].spec.system
    (memory.folder / "MEMORY.md").unlink()

    gone, edited, first = (await memory.reply("!memory versions")).versions
    assert [v.why for v in (gone, edited, first)] == ["hand", "hand", "user"]
    await memory.reply(f"!memory restore v{edited.id}")
    assert memory.entries() == ["by hand", long]
    await memory.reply(f"!memory restore {first.id}")
    assert memory.entries() == ["first"]
    assert (await memory.reply(f"!memory versions {edited.id}")).versions == (first,)
    assert (await memory.reply("!memory restore 99")).why == "no_version"


@pytest.mark.parametrize(
    "text", ["一\n§\ntwo", "\ufeff一\r\n§\r\ntwo\r\n", "§\n一\n\n § \n\ntwo\n§\n"]
)
async def test_a_file_of_hermes_agent_is_read_however_an_editor_saved_it(memory, text):
    (memory.folder / "MEMORY.md").write_bytes(text.encode())
    await memory.reply("!memory add three")
    assert (memory.folder / "MEMORY.md").read_bytes() == "一\n§\ntwo\n§\nthree".encode()


async def test_a_linked_file_stays_a_link(memory, tmp_path):
    (shared := tmp_path / "theirs.md").write_text("one")
    (memory.folder / "MEMORY.md").symlink_to(shared)
    await memory.reply("!memory add two")
    assert shared.read_text(encoding="utf-8") == "one\n§\ntwo"


@pytest.mark.parametrize("data", ["简短".encode("gbk"), "brief".encode("utf-16-le")])
async def test_an_unreadable_file_is_told_once_costs_no_task_and_is_never_overwritten(memory, data):
    (memory.folder / "MEMORY.md").write_bytes(data)
    memory.write("Likes tea", file="USER.md")
    assert await memory.channel.ask("one") == ["MemoryNote.unreadable", "Answer"]
    assert await memory.channel.ask("two") == ["Answer"]
    assert "Likes tea" in memory.host.runs[-1].spec.system
    assert "MEMORY.md" in (await memory.reply("!memory add more")).detail
    assert "UTF-8" in (await memory.call("save_memory", text="more", constrains=REASON)).text
    assert (memory.folder / "MEMORY.md").read_bytes() == data


async def test_a_write_that_fails_is_told_and_leaves_no_version(memory):
    (memory.folder / ".MEMORY.md.partial").mkdir()
    assert "cannot be written" in (await memory.reply("!memory add one")).detail
    assert (await memory.reply("!memory versions")).why == "no_versions"


async def test_switched_off_it_adds_nothing_to_a_run_and_catches_up_when_switched_on(memory):
    memory.write("Likes tea", "Likes tea")
    memory.switch(memory=False)
    await memory.harness.restart()
    assert await memory.channel.ask("!search walrus") == ["Answer"]
    spec = memory.host.runs[-1].spec
    assert "Likes tea" not in spec.system and memory.entries() == ["Likes tea"] * 2
    assert not {"save_memory", "search_history"} & {tool.name for tool in spec.tools}

    memory.switch(memory=True)
    await memory.harness.restart()
    assert len(await memory.found("walrus")) == 2
