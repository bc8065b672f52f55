"""What is a command, and what goes to the model."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from router.model.messages import Quote
from router.model.notices import Switched
from tests.router.harness import RouterHarness

NAME = "2026-08-28-login"
SESSION = "0f8fad5b-d9cb-469f-a165-70867728950e"
SPELLINGS = {
    "Bound": [
        *(
            "绑定项目 shop",
            "绑定项目shop",
            "綁定項目 shop",
            "綁定專案　ＳＨＯＰ。",
            "绑定项目：shop",
        ),
        *("Bind  Project Shop", "bind project `shop`", "绑定项目「shop」", "bind project <shop>."),
    ],
    "IterationList": ["列出迭代", "列出 疊代。", "LIST ITERATIONS", "listiterations"],
    "BindingReceipt.resumed": [
        *(f"继续{NAME}", f"繼續 `{NAME}`。", f"继续<{NAME}>", f"继续【{NAME}】"),
        *(f"Resume {NAME.upper()}", "继续２０２６－０８－２８－ｌｏｇｉｎ"),
    ],
    "Attached": [f"resume:{SESSION}", f"RESUME： `{SESSION.upper()}`"],
    "SimpleReply.bad_session_id": [f"resume:{SESSION[:13]}"],
    "Overview": ["状态", "狀態。", " Status \n", "ｓｔａｔｕｓ", "\u200b状态"],
    "SimpleReply.nothing_to_stop": ["停止", "停止。", "STOP", "stop."],
    "SimpleReply.new_session": ["新会话", "新會話", "New Session"],
    "Help.bound": ["帮助", "幫助", "help", "！help"],
    "DiffShown": ["!diff", "！ＤＩＦＦ"],
    "Misused": ["!send", "!steer ", "!cc", "!cc /", "!backlog maybe"],
}
REQUESTS = [
    *("继续", "继续。", "继续把测试补完", "绑定项目的逻辑有bug", "!important", "resume"),
    *("resume the upload when it fails", "stop the server", "状态机有问题", "help me", "stopped"),
    *("bind project files to the build", "!sending", "!differ", "status\nof the build", "/clear"),
    *(f"继续\n{NAME}", "resume: my CV", "@file", "a\r\nb\r\n", " x ", "长" * 70_000),
]


async def test_every_spelling_of_a_command_is_heard(harness, host, thread):
    await thread.say("first")
    for kind, spellings in SPELLINGS.items():
        for text in spellings:
            assert await thread.ask(text) == [kind], text
    assert await thread.ask("<@5> 状态", mention="<@5>") == ["Overview"]
    assert host.texts == ["first"]


async def test_what_only_looks_like_a_command_is_a_request(harness, host, thread):
    for place in (thread, harness.channel):
        await harness.receive(*map(place.message, REQUESTS))
    assert host.texts == REQUESTS * 2


async def test_inside_an_iteration_only_a_full_name_resumes(host, thread):
    await thread.say("first")
    assert await thread.ask("继续login") == ["Answer"]
    assert host.texts[-1] == "继续login"


async def test_a_command_word_with_a_file_or_a_forward_is_a_request(harness, host, thread):
    await thread.say("status", attachments=(harness.attachment("a.png"),))
    await thread.say("help", quotes=(Quote("forward", "other", "it broke"),))
    assert host.texts == ["status", "help"]


async def test_send_passes_on_all_that_follows_its_one_separator(host, thread):
    for text in ("!send stop", "！SEND\r\n  状态\n", "!send停止", "!send/clear"):
        await thread.say(text)
    assert host.texts == ["stop", "  状态\n", "停止", "/clear"]
    assert not any(run.spec.prompt.is_slash_command for run in host.runs)


async def test_cc_runs_a_slash_command_even_as_the_first_message(harness, host, thread):
    harness.surface.starters[thread.id] = Quote("starter", "user", "the login is slow")
    assert await thread.ask("!cc /init") == ["BindingReceipt.new", "Answer"]
    await thread.say("!cc compact keep the plan")
    await thread.say("!cc／cost")
    assert host.texts == ["/init", "/compact keep the plan", "/cost"]
    assert all(run.spec.prompt.is_slash_command for run in host.runs)
    await thread.say("now fix it")
    assert "the login is slow" in host.runs[-1].spec.prompt.context[0]


async def test_a_model_name_is_unwrapped_and_nonsense_is_refused(thread):
    meant = {"`opus`。": "opus", "opus[1m]": "opus[1m]", "[a/b:c[1m]]": "a/b:c[1m]", "默認": ""}
    for typed, model in meant.items():
        await thread.say(f"!model {typed}")
        assert thread.last(Switched).model == model
    for typed in ("--verbose", "是什么", "two words", "x" * 101):
        assert await thread.ask(f"!model {typed}") == ["Misused"]


def test_any_text_that_is_not_a_command_arrives_unchanged(tmp_path):
    near_misses = ["", "继续", "resume ", "stop", "状态", "!", "!diff", "帮助", "\r\n", "\0"]
    ending = st.text(st.characters(codec="utf-8", categories=["L", "N", "So"]), min_size=1)
    noise = st.text(st.characters(codec="utf-8"))
    harness = RouterHarness(tmp_path)
    thread = harness.thread()

    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(st.tuples(st.sampled_from(near_misses), noise, ending, noise).map("".join))
    def arrives(text):
        before = len(harness.host.runs)
        loop.run(thread.say(text))
        assert harness.host.texts[before:] == [text]

    with asyncio.Runner() as loop:
        loop.run(harness.start())
        try:
            loop.run(harness.channel.say("bind project shop"))
            arrives()
        finally:
            loop.run(harness.stop())
