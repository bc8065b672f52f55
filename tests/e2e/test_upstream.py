"""A remote that has moved, from the first request to the merge of its commits."""


async def test_a_diverged_remote_waits_in_the_inbox_and_one_tap_merges_it(user):
    team = user.project.parent.parent / "team"
    user.git("clone", "-q", ".", str(team))
    user.git("remote", "add", "origin", str(team))
    user.git("fetch", "-q", "origin")
    user.git("branch", "-u", "origin/main")
    for checkout, name in ((team, "theirs"), (user.project, "mine")):
        (checkout / name).touch()
        user.commit(name, cwd=checkout)
    await user.start()
    thread = user.thread()

    card = await user.say(thread, "看看登录", "分叉了")
    await user.say(user.channel, "待办", "基线分支和远程分叉了")
    await user.discord.click(card, "同步远程")
    await user.sees(thread, "已合并到")

    assert (user.project / "theirs").exists() and (user.project / "mine").exists()
