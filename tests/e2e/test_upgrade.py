"""Today's bot goes on with the state that release d9e99da left. See tests/released."""

from tests.agent import bash, said
from tests.released.load import load

UNSENT = "There are 42 orders."
RESTORED = "数据库回到了较早的一份副本"
KEPT = {
    "!grants": "make tidy",
    "!rules drafts": "Never use npm",
    "!memory versions": "USER.md",
    "!directives": "Answer in one line",
    "!mental 1": "It has a cart.",
    "!proposals": "P0001",
    "!overrides": "claude.max_parallel",
}


def worktree(user, title):
    [found] = (tree for tree in user.worktrees() if tree.name.endswith(title))
    return found


async def test_everything_that_the_release_left_open_goes_on(user):
    threads = load(user)
    user.agent.on("Try it", bash("touch banned"), lambda request: request.tool_results[0])
    old_messages = set(user.discord.bot_messages(user.channel))
    assert (user.project / "login.py").exists() and UNSENT not in user.transcript()
    await user.start(bind=False)

    await user.sees(threads["unsent"], UNSENT)
    await user.sees(threads["parked"], "echo: Write the manual")
    await user.sees(threads["schedule"], "echo: Check the links")
    system = user.agent.heard("Write the manual").system
    assert all(text in system for text in ("Prefer uv to pip.", "read on a phone.", "Test it"))
    for command, shown in KEPT.items():
        await user.say(user.channel, command, shown)

    question = await user.sees(threads["question"], "Which cache?")
    assert question in old_messages
    await user.discord.click(question, "SQLite")
    await user.sees(threads["question"], "echo: ", question)
    [answered] = (turn for turn in user.agent.turns if "Add a cache" in turn.history)
    assert "SQLite" in str(answered.turn)

    await user.say(threads["live"], "Try it", "拦下了")
    live = worktree(user, "live")
    assert not (live / "banned").exists() and (live / "search.py").exists()
    assert (live / "draft.txt").read_text() == "not committed\n"
    assert (live / "data/rows.csv").read_text() == "ignored\n"

    await user.say(threads["archived"], "Back again")
    assert (worktree(user, "archived") / "cart.py").exists()

    await user.say(threads["merged"], "!rollback", "已从 `main` 回滚")
    assert not (user.project / "login.py").exists() and not user.git("status", "--porcelain")

    await user.bot.restart()
    await user.say(threads["unsent"], "状态", "空闲")
    assert user.transcript().count(UNSENT) == 1 and RESTORED not in user.transcript()
    assert user.transcript().count("新变化：在沙箱之外") == 1
    requests = {text for turn in user.agent.turns for text in said(turn)}
    assert not requests & {"Add a cart", "Start a search", "Add a login", "Count the orders"}


async def test_a_backup_that_the_release_made_is_restored_and_nothing_runs_again(user):
    threads = load(user, database="backup.sql")
    await user.start(bind=False)

    await user.sees(threads["merged"], RESTORED)
    listing = await user.say(user.channel, "列出迭代", "个迭代")
    found = await user.say(user.channel, "!search cart", "最近的匹配")
    await user.say(threads["live"], "Go on")

    assert all(f"<#{threads[title].id}>" in listing.content for title in ("live", "archived"))
    assert "The cart is added." in found.content
    assert (worktree(user, "live") / "draft.txt").exists()
    assert [said(turn)[0] for turn in user.agent.turns] == ["Go on"]
    assert all(text in user.agent.turns[0].system for text in ("Prefer uv to pip.", "Keep out"))
