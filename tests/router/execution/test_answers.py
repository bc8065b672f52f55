"""What the router keeps of an unfinished answer, and for how long."""

from relay import runs
from router.model.notices import Answer, McpServersFailed

FOUND = "Two causes:\n- one\n- two"


async def test_no_copy_of_a_deleted_request_stays_in_what_claude_wrote(harness, host, thread):
    host.keep_runs_open()
    message = await thread.say("visit zanzibar")
    echo = "You said:\nvisit zanzibar"
    await harness.continue_run(runs.Wrote(echo), runs.Narrated("Off to visit zanzibar"))
    await thread.amend(message, None)
    await thread.say("stop")
    assert "zanzibar" not in str(await harness.rows("SELECT * FROM tasks"))


async def test_a_chat_that_opens_an_iteration_posts_its_findings_but_not_its_last_word(
    harness, host
):
    await harness.channel.say("bind project shop")
    call = runs.ToolCalled("1", "start_iteration", '{"title": "fix"}')
    host.next_run(runs.Wrote(FOUND), call, runs.Wrote("ok"), runs.Answered("ok"))
    await harness.channel.say("why, and fix it")
    assert harness.channel.all(Answer) == [Answer(FOUND)]


async def test_an_mcp_server_is_reported_again_only_after_it_has_worked(host, thread):
    failed, connected = runs.McpServersChecked(("db",), ()), runs.McpServersChecked((), ("db",))
    for checked, reports in ((failed, 1), (failed, 1), (connected, 1), (failed, 2)):
        host.next_run(checked, runs.Answered("ok"))
        await thread.say("go")
        assert thread.all(McpServersFailed) == [McpServersFailed(("db",))] * reports
