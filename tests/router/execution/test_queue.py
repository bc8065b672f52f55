"""The order in which requests run, and how they are steered, changed and stopped."""

import asyncio

from relay import runs
from relay.host import HostError
from router.inbound import requests
from router.model.notices import Backlog, Held, Overview, QueueList, Stopped
from router.model.surface import AwayError, GoneError
from tests.router.harness import DAY, QUOTA, asking

DONE = runs.Answered("done")


async def test_a_lane_runs_in_order_and_lanes_run_side_by_side_up_to_the_limit(harness, host):
    await harness.restart(claude={"max_parallel": 2})
    host.keep_runs_open()
    a, b, c = map(harness.thread, "abc")
    for thread, text in ((a, "a1"), (b, "b1"), (c, "c1"), (a, "a2")):
        await thread.say(text)
    await harness.channel.say("status")
    elsewhere = harness.channel.last(Overview).elsewhere
    assert [row.state for row in elsewhere] == ["running", "running", "queued"]
    await harness.continue_run(DONE, run=host.runs[0])
    assert host.texts == ["a1", "b1", "c1"]
    await harness.continue_run(asking("Which?"), run=host.runs[1])
    assert host.texts[3:] == ["a2"]


async def test_iterations_that_work_in_place_run_one_at_a_time(harness, host):
    host.machine.base = ""
    host.keep_runs_open()
    await harness.thread("a").say("a")
    await harness.thread("b").say("b")
    await harness.channel.say("chat")
    assert host.texts == ["a", "chat"]
    await harness.continue_run(DONE, run=host.runs[0])
    assert (host.texts[2:], host.runs[2].spec.cwd) == (["b"], "/projects/shop")


async def test_one_session_never_has_two_processes(harness, host, thread):
    host.keep_runs_open()
    await thread.say("one")
    await (second := harness.thread("x")).say("继续login\ntwo")
    await (other := harness.thread("y")).say(f"resume:{host.runs[0].session}")
    await other.say("three")
    for count in (1, 2, 3):
        assert len(host.runs) == count
        await harness.continue_run(DONE)
    assert second.unread() == ["BindingReceipt.resumed", "Answer", "Answer"]


async def test_a_message_that_comes_twice_runs_once(harness, host, thread):
    message = await thread.say("one")
    await harness.restart(crash=True)
    await harness.receive(message, message)
    assert (host.texts, harness.surface.acknowledged) == (["one"], [message.id])


async def test_stop_ends_the_run_and_the_queue_of_its_own_thread_alone(harness, host, thread):
    host.keep_runs_open()
    await harness.thread("other").say("other")
    await harness.receive(*map(thread.message, ("one", "two")))
    await thread.say("停止")
    assert (thread.last(Stopped).count, host.alive) == (2, host.runs[:1])
    await thread.say("three")
    assert host.texts == ["other", "one", "three"]
    assert host.runs[2].spec.session == host.runs[1].session


async def test_queue_lists_and_withdraws_what_has_not_begun(harness, host, thread):
    host.next_run()
    await harness.receive(*map(thread.message, ("one", "two", "three", "four", "!queue")))
    listed = thread.last(QueueList)
    assert [row.text for row in listed.rows][-3:] == ["two", "three", "four"]
    assert await thread.ask("!queue 9") == ["Misused"]
    assert await thread.ask("!queue 2") == ["SimpleReply.withdrawn"]
    words = [await thread.press(listed.actions[-1]) for _ in range(2)]
    assert [word.why for word in words] == ["withdrawn", "too_late"]
    await harness.continue_run(DONE)
    assert host.texts == ["one", "two"]


async def test_a_steer_joins_the_turn_or_else_goes_next(harness, host, thread):
    host.next_run()
    for text in ("one", "two", "!steer heard", "!steer missed"):
        await thread.say(text)
    heard, missed = (reply.prompt for reply in host.runs[0].replies)
    await harness.continue_run(runs.Steered(heard.id), DONE)
    assert (heard.text, host.texts) == ("heard", ["one", "missed", "two"])
    assert (host.runs[1].spec.prompt, host.runs[1].spec.maybe_sent) == (missed, True)
    assert await harness.states() == ["done"] * 4


async def test_a_steer_does_not_overtake_a_request_that_has_not_begun(harness, host, thread):
    await harness.restart(claude={"max_parallel": 1})
    host.next_run()
    await harness.thread("other").say("other")
    await thread.say("one")
    await thread.say("!steer gently")
    await harness.continue_run(DONE)
    assert host.texts == ["other", "one", "gently"]


async def test_edits_and_deletions_count_until_the_model_has_the_request(harness, host, thread):
    host.next_run()
    texts = ("one", "two", "three", "!send four", "!cc /cost", "继续2026-08-28-login\nsix")
    one, two, three, four, five, six = [await thread.say(text) for text in texts]
    thread.unread()
    edits = [(one, "1"), (one, None), (two, "2"), (three, None), (four, "!send stop")]
    for message, text in [*edits, (five, "!cc compact"), (six, "继续2026-08-28-login\n6")]:
        await thread.amend(message, text)
    assert thread.unread() == [
        "SimpleReply.updated",
        "SimpleReply.withdrawn",
        *["SimpleReply.updated"] * 3,
    ]
    await harness.continue_run(DONE)
    assert host.texts == ["one", "2", "stop", "/compact", "6"]


async def test_a_word_added_to_a_queued_paste_does_not_replace_it(harness, host, thread):
    host.next_run()
    await thread.say("one")
    message = await thread.say("", attachments=(harness.attachment("message.txt", b"a long log"),))
    await thread.amend(message, "why?")
    await harness.continue_run(DONE)
    assert host.texts[1] == "why?" and "a long log" in host.runs[1].spec.prompt.context[0]


async def test_a_message_changed_while_still_in_the_inbox_never_runs_as_it_was(
    harness, host, thread
):
    one, two, three = map(thread.message, ("one", "two", "three"))
    await harness.router.receive(one, two, three)
    await harness.router.amend(thread.id, three.id, None)
    await thread.amend(two, "2")
    assert (host.texts, thread.unread()) == (
        ["one", "2"],
        ["BindingReceipt.new", "Answer", "Answer"],
    )


async def test_an_old_backlog_is_offered_once_and_run_or_dropped_on_request(harness, host, thread):
    old = [thread.message(text, age=2 * DAY) for text in ("one", "two", "three")]
    await harness.receive(*old)
    assert (thread.unread(), host.runs) == (["Backlog.old"], [])
    await thread.amend(old[1], None)
    run, _ = thread.last(Backlog).actions
    await thread.press(run)
    assert (await thread.press(run)).why == "no_backlog"
    await thread.say("four", age=2 * DAY)
    assert await thread.ask("!backlog drop") == ["SimpleReply.backlog_dropped"]
    assert host.texts == ["one", "three"]


async def test_a_full_queue_keeps_what_comes_next(harness, host, thread, monkeypatch):
    monkeypatch.setattr(requests, "MAX_QUEUE", 2)
    host.next_run()
    await harness.receive(*map(thread.message, "1234"))
    assert thread.unread() == ["BindingReceipt.new", "Backlog.full"]
    await harness.continue_run(DONE)
    await thread.say("!backlog run")
    assert host.texts == list("1234")


async def test_a_message_that_cannot_be_handled_is_kept_for_another_try(harness, host, thread):
    file = harness.attachment("a.png", AwayError("no network"))
    assert await thread.ask("look", attachments=(file,)) == ["BindingReceipt.new", "Backlog.failed"]
    harness.surface.files[file.id] = b"data"
    assert await thread.ask("!backlog run") == ["Answer"]
    assert host.runs[0].spec.prompt.files[0].endswith("/a.png")


async def test_what_is_not_passed_on_is_told_to_user_and_agent(harness, host, thread):
    files = (
        harness.attachment("message.txt", "长\r\n".encode() * 1000),
        harness.attachment("huge.zip", size=10**9),
        harness.attachment("lost.png", GoneError()),
    )
    told = await thread.ask("", attachments=files)
    assert told == ["BindingReceipt.new", "FileRefused.too_large", "FileRefused.gone", "Answer"]
    assert await thread.ask("", unsupported="voice") == ["SimpleReply.voice"]
    assert await thread.ask(" ") == ["SimpleReply.empty"]
    assert host.texts == ["长\r\n" * 1000]
    huge, lost = host.runs[0].spec.prompt.context
    assert "huge.zip" in huge and "lost.png" in lost


async def test_a_machine_that_needs_fixing_holds_the_task_until_a_retry(harness, host, thread):
    host.machine.fault = HostError("No such directory")
    host.local_fault = runs.CannotRun("missing", "claude")
    assert await thread.ask("one") == ["BindingReceipt.new", "Held.workspace"]
    host.machine.fault = None
    assert await thread.ask("!retry") == ["SimpleReply.retrying", "Held.missing"]
    host.local_fault = None
    await harness.skip(DAY)
    assert host.runs == host.probes == []
    await thread.press(*thread.last(Held).actions)
    assert thread.unread() == ["Answer"]
    assert await thread.ask("!retry") == ["SimpleReply.nothing_to_retry"]


async def test_a_parked_task_that_is_stopped_never_runs(harness, host, thread):
    host.outages["claude"] = QUOTA
    await thread.say("one")
    await thread.say("stop")
    host.outages.clear()
    await harness.restart(down_for=DAY)
    assert host.runs == []


async def test_a_request_is_acknowledged_once_though_its_turn_has_not_come(harness, host, thread):
    seen_by_then = []

    async def open_workspace(workspace, env_files=None):
        seen_by_then.append(list(harness.surface.acknowledged))

    host.machine.open_workspace = open_workspace
    one, _, two, sent = messages = [*map(thread.message, ("one", "status", "two", "!send help"))]
    await harness.receive(*messages)
    assert seen_by_then[0] == [one.id, two.id]
    assert harness.surface.acknowledged == [one.id, two.id, sent.id]


async def test_stop_does_not_wait_behind_a_first_request_that_is_stuck(harness, host, thread):
    host.project_info = lambda _: asyncio.Event().wait()  # as on a host that is away
    for text in ("one", "!model opus", "!send two", "stop"):
        await thread.say(text)
    del host.project_info
    await harness.wait(1)
    assert thread.unread() == ["Stopped", "BindingReceipt.new", "Switched"]
    assert thread.last(Stopped).count == 2 and not host.runs
    assert await thread.ask("three") == ["Answer"]


async def test_stop_does_not_wait_behind_a_message_that_is_stuck_in_the_channel(
    harness, host, thread
):
    host.keep_runs_open()
    await thread.say("one")
    host.put_file = lambda *_: asyncio.Event().wait()
    await harness.channel.say("look", attachments=(harness.attachment("a.png"),))
    await harness.wait(5)
    assert await thread.ask("stop") == ["Stopped"] and not host.alive
