"""Which project and which iteration a message belongs to."""

import os
import subprocess
from pathlib import Path

from relay import runs
from relay.local import Machine
from router.model.messages import Quote
from router.model.notices import Answer, BindingReceipt, Bound, IterationList, Overview, Unknown
from router.model.surface import ForbiddenError, GoneError
from tests.router.harness import DAY, ChatPlace, RouterHarness, asking, kinds

NAME = "2026-08-28-login"
SESSION = "0f8fad5b-d9cb-469f-a165-70867728950e"


async def test_an_unbound_channel_hears_only_bind_and_help(harness, host):
    other = ChatPlace(harness, 2, channel=2)
    unheard = await other.say("hello")
    assert await other.ask("status") == await other.ask(f"继续{NAME}") == []
    assert await other.ask("help") == ["Help.unbound"]
    for name in ("shpo", "../shop", "/etc"):
        assert await other.ask(f"bind project {name}") == ["Unknown.project"]
    assert other.all(Unknown)[0].nearest[0] == "shop"
    assert await other.ask("bind project blog") == ["Bound"]
    await harness.receive(unheard)
    assert host.runs == []


async def test_an_unbound_channel_says_how_to_bind_when_the_bot_is_addressed(harness, host):
    other = ChatPlace(harness, 2, channel=2)
    assert await other.ask("<@7> hello", mention="<@7>") == ["Help.unbound"]
    assert await other.ask("status", origin="slash") == ["Help.unbound"]
    assert await other.ask("<@7> hello", mention="<@7>", age=30 * DAY) == []
    assert host.runs == []


async def test_before_the_first_binding_any_message_is_told_how_to_bind(tmp_path):
    harness = RouterHarness(tmp_path)
    await harness.start()
    try:
        assert await harness.channel.ask("bind shop") == ["Help.unbound"]
    finally:
        await harness.stop()


async def test_rebinding_leaves_an_iteration_with_its_own_project(harness, host, thread):
    await thread.say("one")
    await harness.channel.say("bind project blog")
    await thread.say("two")
    await harness.thread().say("three")
    assert [run.spec.cwd.split("/")[3] for run in host.runs] == ["shop", "shop", "blog"]


async def test_a_first_request_gets_a_receipt_and_follow_ups_share_its_session(
    harness, host, thread
):
    harness.surface.starters[thread.id] = Quote("starter", "user", "the login is slow")
    assert await thread.ask("one") == ["BindingReceipt.new", "Answer"]
    thread.title = "renamed"
    assert await thread.ask("two") == ["Answer"]
    first, second = host.runs
    assert thread.last(BindingReceipt) == BindingReceipt(
        "new", NAME, first.spec.cwd, f"iteration/{NAME}", "main"
    )
    assert (first.spec.session, second.spec.session) == (None, first.session)
    assert "the login is slow" in first.spec.prompt.context[0]
    assert second.spec.prompt.context == ()


async def test_any_title_gives_a_short_safe_unique_name_with_the_local_date(harness):
    await harness.restart(timezone="Pacific/Auckland")
    titles = ["登录 rebuild", "../..", "same", "Same!", "2020-01-01-same", "x" * 100]
    slugs = ["denglu-rebuild", "iteration", "same", "same-2", "same-3", "x" * 40]
    for title, slug in zip(titles, slugs, strict=True):
        await (thread := harness.thread(title)).say("go")
        assert thread.last(BindingReceipt).name == f"2026-08-29-{slug}"


async def test_binding_adopts_old_work_which_can_then_be_listed_and_resumed(harness, host, thread):
    host.machine.adoptable = ("2025-01-02-cart", "2025-13-40-旧 的")
    await harness.channel.say("bind project shop")
    await harness.channel.say("bind project shop")
    assert [bound.adopted for bound in harness.channel.all(Bound)] == [0, 2, 0]
    host.next_run(asking("Which?"))
    await harness.skip(1)
    await thread.say("go")
    await harness.channel.say("列出迭代")
    rows = harness.channel.last(IterationList).rows
    assert [(row.state, row.place) for row in rows[::2]] == [
        ("waiting", thread.id),
        ("archived", None),
    ]
    for name in ("cart", "2025-13-40-旧 的"):
        message = await harness.channel.say(f"继续{name}")
        assert harness.thread(place=message.id).unread() == ["BindingReceipt.resumed"]


async def test_resuming_in_the_channel_reopens_the_thread_by_any_of_its_names(harness, host):
    await (thread := harness.thread("Login & Co")).say("one")
    thread.unread()
    for name in ("2026-08-28-login-co", "login-co", "Login & Co"):
        assert await harness.channel.ask(f"继续{name}") == ["Reopened"]
        assert thread.unread() == ["BindingReceipt.resumed"]
    message = await harness.channel.say("resume login-co\r\n  stop\n")
    await harness.receive(message)
    assert host.texts == ["one", "  stop\n"]
    assert host.runs[1].spec.session == host.runs[0].session
    on_it = harness.thread("other", place=message.id)
    assert await on_it.ask("three") == ["BindingReceipt.new", "Answer"]


async def test_resuming_makes_a_thread_where_the_old_one_is_gone(harness, host, thread):
    await thread.say("one")
    harness.surface.faults[thread.id] = GoneError()
    message = await harness.channel.say("继续login", quotes=(Quote("forward", "other", "a log"),))
    assert harness.thread(place=message.id).unread() == ["BindingReceipt.resumed", "Answer"]
    assert "a log" in host.runs[1].spec.prompt.context[0]


async def test_a_fresh_thread_takes_an_iteration_up_by_command_or_by_title(harness, host, thread):
    await thread.say("one")
    assert await harness.thread("x").ask("继续login\ntwo") == ["BindingReceipt.resumed", "Answer"]
    assert await harness.thread(NAME).ask("three") == ["BindingReceipt.resumed", "Answer"]
    assert {run.session for run in host.runs} == {host.runs[0].session}


async def test_an_iteration_whose_thread_went_to_another_gets_a_new_one(harness, thread):
    await thread.say("one")
    await harness.thread("cart").say("two")
    await thread.say("继续2026-08-28-cart")
    message = await harness.channel.say("继续login")
    assert harness.thread(place=message.id).last(BindingReceipt).name == NAME
    await thread.say("status")
    assert thread.last(Overview).name == "2026-08-28-cart"


async def test_an_ambiguous_or_unknown_name_lists_candidates_and_runs_nothing(harness, host):
    await harness.thread().say("one")
    await harness.skip(DAY)
    await harness.thread().say("two")
    assert await harness.channel.ask("继续login") == ["Unknown.ambiguous"]
    assert set(harness.channel.last(Unknown).nearest) == {NAME, "2026-08-29-login"}
    assert await harness.channel.ask("继续2026-08-28-logn\ngo") == ["Unknown.iteration"]
    unknown = harness.channel.last(Unknown)
    assert (unknown.nearest[0], unknown.rest_unsent, len(host.runs)) == (NAME, True, 2)


async def test_an_attached_session_is_used_but_not_swapped_under_a_run(harness, host, thread):
    assert await thread.ask(f"resume:{SESSION}") == ["BindingReceipt.new", "Attached"]
    host.next_run()
    await thread.say("go")
    assert host.runs[0].spec.session == SESSION
    assert await thread.ask(f"resume:{SESSION[:-1]}f") == ["SimpleReply.busy"]


async def test_project_chat_is_read_only_until_its_button_opens_an_iteration(harness, host):
    channel = harness.channel
    message = await channel.say("fix it\nplease")
    assert await channel.ask("!diff") == ["SimpleReply.thread_only"]
    [promote] = channel.last(Answer).actions
    assert await channel.press(promote) is None
    assert kinds([await channel.press(promote)]) == ["SimpleReply.too_late"]
    chat, work = (run.spec for run in host.runs)
    assert (chat.read_only, chat.cwd, work.read_only) == (True, "/projects/shop", False)
    assert (work.prompt.text, work.session) == ("fix it\nplease", None)
    assert harness.thread(place=message.id).last(BindingReceipt).name == "2026-08-28-fix-it"


async def test_the_agent_opens_one_iteration_however_often_it_calls(harness, host):
    call = runs.ToolCalled("1", "start_iteration", '{"title": "Faster login"}')
    host.next_run(runs.ToolCalled("0", "start_iteration", "{}"), call, call, runs.Answered("ok"))
    assert await harness.channel.ask("speed it up") == []
    assert [reply.is_error for reply in host.runs[0].replies] == [True, False, False]
    assert host.texts == ["speed it up"] * 2
    assert host.runs[1].spec.cwd.endswith("2026-08-28-faster-login")


async def test_a_request_is_not_promoted_into_another_project(harness, host):
    await harness.channel.say("fix it")
    await harness.channel.say("bind project blog")
    word = await harness.channel.press(*harness.channel.last(Answer).actions)
    assert (word.why, len(host.runs)) == ("too_late", 1)


async def test_a_thread_that_cannot_be_opened_is_told_and_nothing_runs(harness, host):
    message = await harness.channel.say("fix it")
    harness.surface.faults[message.id] = ForbiddenError()
    await harness.channel.press(*harness.channel.last(Answer).actions)
    assert harness.channel.unread() == ["Answer", "ThreadProblem.not_opened"]
    assert len(host.runs) == 1


async def test_a_real_worktree_goes_with_the_archive_and_comes_back(harness, thread, tmp_path):
    (shop := tmp_path / "projects/shop").mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    script = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m one"
    subprocess.run(script, shell=True, cwd=shop, env=env, check=True)
    harness.machine = Machine(
        tmp_path / "run", tmp_path / "data", env, project_roots=(shop.parent,)
    )
    await harness.restart()
    await harness.channel.say("bind project shop")
    await thread.say("one")
    documents = f"{thread.last(BindingReceipt).workdir}/features/{NAME}"
    assert Path(documents).is_dir()
    await harness.skip(3 * DAY)
    assert not list(tmp_path.glob("data/*/worktrees/*"))
    await harness.channel.say("继续login")
    assert [str(found) for found in tmp_path.glob("data/*/worktrees/*/features/*")] == [documents]
