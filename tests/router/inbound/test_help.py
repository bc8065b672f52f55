"""Asking for one topic of the help."""

from router.commands.help import HelpTopic


async def test_a_topic_is_typed_in_either_language_and_other_words_are_a_request(host, thread):
    for typed in ("帮助 规则", "帮助规则。", "HELP Rules", "help me with the rules"):
        await thread.say(typed)
    assert [shown.topic for shown in thread.all(HelpTopic)] == ["rules"] * 3
    assert host.texts == ["help me with the rules"]
