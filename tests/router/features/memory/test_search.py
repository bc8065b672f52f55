"""A project's history is searched with no model."""

from router.model.notices import QuestionAsked
from tests.router.harness import ChatPlace, asking


async def test_chinese_words_of_any_length_and_mixed_text_are_found(memory):
    cache, login = "会话缓存改用Redis7，因为更快", "Login rebuilt: 登录页 uses OAuth-2 at the café"
    await memory.add_events(cache, login, "缓，存 apart")
    for words in (
        "缓存",
        "快",
        "改",
        "会话缓存",
        "用redis",
        "ＲＥＤＩＳ　缓存",
        "會話",
        "redis7，因为",
    ):
        assert await memory.found(words) == [cache], words
    for words in ("登录", "页", "oauth-2", "rebui 登录", "CAFÉ"):
        assert await memory.found(words) == [login], words
    for words in ("存缓", "缓存 登录", "edis"):
        assert await memory.found(words) == [], words
    assert memory.host.runs == []


async def test_the_indexs_own_syntax_is_plain_text(memory):
    await memory.add_events(text := "foo-bar AND NOT near project:x words")
    for words in ('"foo', "foo-bar*", "(foo) AND", "NOT", "NEAR(foo", "project:x", "^foo {words}"):
        assert await memory.found(words) == [text], words
    for words in ('"', "*", "🙂", "・", "foo OR zebra", "_", "\0", "字 " * 900):
        assert await memory.found(words) == [], words
        assert await memory.channel.ask(f"!reflect {words}")
    assert await memory.channel.ask("!search") == ["Misused"]


async def test_requests_answers_and_results_are_found_with_their_thread(memory):
    thread = memory.harness.thread("login")
    memory.host.next_run(asking("Which walrus?"))
    await thread.say("add a walrus")
    await thread.choose(thread.last(QuestionAsked), text="the big walrus")
    records = (await memory.reply("!search walrus")).records
    assert [record.kind for record in records] == ["result", "answer", "request"]
    assert {(r.iteration, r.place) for r in records} == {("2026-08-28-login", thread.id)}


async def test_verdicts_and_rollbacks_are_found_by_their_text_or_their_kind(memory):
    await memory.add_events("a race in checkout", kind="verdict")
    await memory.add_events("", kind="rollback")
    await memory.add_events("a race in the plumbing", kind="outage")
    assert await memory.found("race") == await memory.found("评审") == ["a race in checkout"]
    assert await memory.found("回滚") == await memory.found("rollback") == ["(user)"]


async def test_each_project_sees_only_its_own_and_the_latest_first(memory):
    blog = ChatPlace(memory.harness, 2, 2)
    await blog.say("bind project blog")
    await memory.add_events("walrus of the blog", project="blog")
    await memory.add_events(*(f"walrus {n}" for n in range(600)))
    assert await memory.found("walrus") == [f"walrus {n}" for n in range(599, 591, -1)]
    assert await memory.found("walrus", blog) == ["walrus of the blog"]


async def test_a_long_record_shows_the_stretch_that_matches(memory):
    await memory.add_events("decision " * 500 + "CI 的用户表 " + "after " * 500)
    for words in ("ci", "用户"):
        [shown] = await memory.found(words)
        assert "CI 的用户表" in shown and len(shown) < 130


async def test_claude_finds_earlier_records_but_not_the_request_that_it_is_working_on(memory):
    await memory.add_events("Redis, for its expiry")
    told = await memory.call("search_history", request="why redis?", words="redis")
    assert told.text.endswith("2026-08-28 result : Redis, for its expiry")
    assert told.text.count("[#") == 1
    assert "Nothing" in (await memory.call("search_history", words="zebra")).text
