"""A new process gets its prompt only once it has our tools."""

from relay import runs
from tests.agent import ours
from tests.relay.agents.test_starting_ahead import NOTE
from tests.rig import CLAUDE

# The real program, whose input ends right after the prompt, as it does when the router is killed.
CUT_OFF = f"""
import subprocess
claude = subprocess.Popen([{str(CLAUDE)!r}, *sys.argv[1:]], stdin=subprocess.PIPE, text=True)
for line in sys.stdin:
    print(line, end="", file=claude.stdin, flush=True)
    if json.loads(line)["type"] == "user":
        break
claude.communicate()
"""
WITHOUT_OUR_SERVER = """
say(type="control_response", response={"subtype": "success", **json.loads(input())})
texts = [json.loads(input())["message"]["content"][0]["text"] for _ in range(2)]
begin()
result(", ".join(texts))
"""


async def test_a_request_has_our_tools_even_if_the_router_dies_right_after_the_prompt(site):
    await site.fake(CUT_OFF)
    await site.run("go", tools=(NOTE,))
    assert ours("note")["name"] in site.agent.turns[0].tools


async def test_a_process_that_never_asks_for_our_tools_gets_its_messages_in_order(site):
    await site.fake(WITHOUT_OUR_SERVER)
    async with site.host.run(site.spec("first", tools=(NOTE,))) as run:
        await run.send(runs.Steer(runs.Prompt("second")))
        events = [event async for event in run]
    assert events[-1].outcome == runs.Answered("first, second")
