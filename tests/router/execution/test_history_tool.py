"""The git history tool, as the router offers it."""

from relay import runs


async def test_only_project_chat_has_the_tool(harness, host, thread):
    await harness.channel.say("what changed?")
    await thread.say("change it")
    offered = ["git_history" in [tool.name for tool in run.spec.tools] for run in host.runs]
    assert offered == [True, False]


async def test_a_day_is_the_whole_day_in_the_users_time_zone(harness, host):
    asked = []

    async def read_history(_workspace, query):
        asked.append((query.since, query.until))
        return ""

    host.machine.read_history = read_history
    await harness.restart(timezone="Asia/Shanghai")
    arguments = '{"action": "log", "since": "2026-03-01", "until": "2026-03-01"}'
    host.next_run(runs.ToolCalled("1", "git_history", arguments), runs.Answered("ok"))
    await harness.channel.say("昨天改了什么")
    assert asked == [("2026-03-01T00:00:00+08:00", "2026-03-01T23:59:59+08:00")]
