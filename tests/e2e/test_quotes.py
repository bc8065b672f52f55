"""What the user shows Claude, or picks, arrives whole."""

from tests.agent import ask, question, said

EMBED = {
    "author": {"name": "Sentry"},
    "title": "KeyError",
    "description": "在 checkout 里",
    "fields": [{"name": "Release", "value": "1.4"}],
    "footer": {"text": "12 events"},
}
BUTTON = {"type": 2, "style": 5, "label": "Logs", "url": "https://ci.example/7"}
SECTION = {"type": 9, "components": [{"type": 10, "content": "Build failed"}], "accessory": BUTTON}
POLL = {
    "question": {"text": "Which day?"},
    "answers": [{"answer_id": 1, "poll_media": {"text": "Friday"}}],
    "expiry": "2099-01-01T00:00:00+00:00",
    "allow_multiselect": False,
    "layout_type": 1,
}
QUOTED = "\n> Sentry\n> KeyError\n> 在 checkout 里\n> Release: 1.4\n> 12 events"


async def test_text_in_an_embed_a_component_or_a_poll_is_quoted(user):
    discord = user.discord

    def post(place, body, author=discord.stranger, **extra):
        return discord.create_message(place, author, body, {}, **extra)

    async def quote_of(message):
        await user.say(thread, "看看", reply_to=message)
        return said(user.agent.turns[-1])[1]

    await user.start()
    alert = post(user.channel, {"embeds": [EMBED]}, type=20)  # an app's reply to a slash command
    thread = discord.open_thread(alert, "报错")
    await user.say(thread, "修一下")
    assert said(user.agent.turns[-1])[1].endswith(QUOTED)

    await user.sees(thread, "echo: ", discord.forward(thread, alert))
    assert said(user.agent.turns[-1])[0].endswith(QUOTED)
    assert (await quote_of(post(thread, {"embeds": [EMBED]}))).endswith(QUOTED)
    card = post(thread, {"components": [{"type": 17, "components": [SECTION]}]})
    assert (await quote_of(card)).endswith("\n> Build failed\n> [Logs] https://ci.example/7")
    assert (await quote_of(post(thread, {}, poll=POLL))).endswith("\n> Which day?\n> - Friday")

    link = {"content": "https://a.example", "embeds": [EMBED | {"url": "https://a.example"}]}
    own = post(thread, link, discord.owner)
    await user.sees(thread, "echo: https", own)
    assert (await quote_of(own)).endswith("written by the user:\n> https://a.example")


async def test_options_that_differ_only_at_the_end_are_told_apart_and_answered_whole(user):
    start = "Move the sessions to the new store, and keep the old table " * 2
    labels = (f"{start}a week", f"{start}for good")
    user.agent.on("go", ask(question("One?", labels), question("Several?", labels, multi=True)))
    await user.start()
    thread = user.thread()
    buttons = await user.say(thread, "go", "One?")
    menu = await user.sees(thread, "Several?")
    await user.discord.click(buttons, "2. …d table for good")
    await user.discord.select(menu, ["1. …d table a week"])
    await user.sees(thread, "echo: One?")
    assert said(user.agent.turns[-1]) == [f"One?\n→ {labels[1]}\n\nSeveral?\n→ {labels[0]}"]
