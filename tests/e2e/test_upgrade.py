"""Today's bot goes on with the state that release d9e99da left. See tests/released."""

from tests.agent import bash, said
from tests.released.load import load

UNSENT = "There are 42 orders."
RESTORED = "数据库回到了较早的一份副本"


def worktree(desk, title):
    [found] = (tree for tree in desk.worktrees() if tree.name.endswith(title))
    return found


async def test_everything_that_the_release_left_open_goes_on(desk):
    threads = load(desk)
    desk.agent.on("Try it", bash("touch banned"), lambda request: request.tool_results[0])
    old_messages = set(desk.discord.bot_messages(desk.channel))
    assert (desk.project / "login.py").exists() and UNSENT not in desk.transcript()
    await desk.start(bind=False)

    await desk.sees(threads["unsent"], UNSENT)
    await desk.sees(threads["parked"], "echo: Write the manual")
    await desk.sees(threads["schedule"], "echo: Check the links")
    assert "Prefer uv to pip." in desk.agent.heard("Write the manual").system

    question = await desk.sees(threads["question"], "Which cache?")
    assert question in old_messages
    await desk.discord.click(question, "SQLite")
    await desk.sees(threads["question"], "echo: ", question)
    [answered] = (turn for turn in desk.agent.turns if "Add a cache" in turn.history)
    assert "SQLite" in str(answered.turn)

    await desk.say(threads["live"], "Try it", "拦下了")
    live = worktree(desk, "live")
    assert not (live / "banned").exists() and (live / "search.py").exists()
    assert (live / "draft.txt").read_text() == "not committed\n"
    assert (live / "data/rows.csv").read_text() == "ignored\n"

    await desk.say(threads["archived"], "Back again")
    assert (worktree(desk, "archived") / "cart.py").exists()

    await desk.say(threads["merged"], "!rollback", "已从 `main` 回滚")
    assert not (desk.project / "login.py").exists() and not desk.git("status", "--porcelain")

    await desk.bot.restart()
    await desk.say(threads["unsent"], "状态", "空闲")
    assert desk.transcript().count(UNSENT) == 1 and RESTORED not in desk.transcript()
    requests = {text for turn in desk.agent.turns for text in said(turn)}
    assert not requests & {"Add a cart", "Start a search", "Add a login", "Count the orders"}


async def test_a_backup_that_the_release_made_is_restored_and_nothing_runs_again(desk):
    threads = load(desk, database="backup.sql")
    await desk.start(bind=False)

    await desk.sees(threads["merged"], RESTORED)
    listing = await desk.say(desk.channel, "列出迭代", "个迭代")
    found = await desk.say(desk.channel, "!search cart", "最近的匹配")
    await desk.say(threads["live"], "Go on")

    assert all(f"<#{threads[title].id}>" in listing.content for title in ("live", "archived"))
    assert "The cart is added." in found.content
    assert (worktree(desk, "live") / "draft.txt").exists()
    assert [said(turn)[0] for turn in desk.agent.turns] == ["Go on"]
