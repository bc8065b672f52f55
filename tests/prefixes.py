"""Takes a session through what could change its requests' beginning, which providers cache."""

import json
from itertools import takewhile

from tests.agent import ask, bash, ours

MEMORY, RULE, SAVED = "Prefer uv to pip", "Keep answers short", "Name branches in English"
LATE_RULE, SETUP = "Spell out abbreviations", "echo prepared"


def blocks(request):
    """The tools, the system prompt and the messages' blocks, without their cache markers."""
    body = request.body
    found = [("tools", tool) for tool in body["tools"]]
    found += [("system prompt", block) for block in body["system"]]
    for message in body["messages"]:
        content = message["content"]
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        found += [(message["role"], block) for block in content]
    return [
        (part, json.dumps({k: v for k, v in block.items() if k != "cache_control"}))
        for part, block in found
    ]


def read_again(earlier, later):
    """The blocks of `earlier` from the first one that `later` does not repeat in its place."""
    old = blocks(earlier)
    same = takewhile(lambda pair: pair[0] == pair[1], zip(old, blocks(later), strict=False))
    return old[len(list(same)) :]


async def changes(user, thread):
    """Makes each change, and yields its name after the next turn. The bot must speak English."""
    await user.say(user.channel, f"!memory add {MEMORY}", MEMORY)
    await user.say(thread, "after a memory")
    yield "a new memory"

    await user.say(user.channel, f"!remember {RULE}", RULE)
    await user.say(thread, "after a rule")
    yield "a new rule"

    save = ours("save_memory", text=SAVED, constrains="Every branch that I make")
    user.agent.on("learn this", save, "learnt")
    await user.say(thread, "learn this", "learnt")
    await user.say(thread, "after saving")
    yield "`save_memory`"

    user.agent.on("choose a store", ask("Which store?"))
    await user.say(thread, "choose a store", "Which store?")
    await user.say(user.channel, f"!remember {LATE_RULE}", LATE_RULE)
    await user.say(thread, "the simplest")
    yield "a question, and a rule before its answer"

    await user.bot.restart()
    user.agent.on("after a restart", bash("echo 1 > a && git add a && git commit -qm a"), "made")
    await user.say(thread, "after a restart", "made")
    yield "`kill -9`, a restart and a commit"

    claude = {"allowed_tools": ["Bash(make *)"]}
    user.configure(language="zh", claude=claude, projects={"shop": {"setup": SETUP}})
    await user.sees(user.channel, "`language`")
    await user.say(thread, "after a reload")
    yield "a config reload: language, set-up, allowed tools"
