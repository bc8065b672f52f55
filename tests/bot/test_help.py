"""Help opens with five things, and every command is under a topic."""

import pytest

from bot.render.catalogue import templates
from router.commands.help import FIRST, TOPICS, HelpTopic
from router.model import grammar
from router.model.notices import Help
from tests.bot.test_wording import COMMANDS, LANGUAGES, renderer

NAMES = tuple(command.name for command in COMMANDS)


def test_every_command_has_a_topic():
    lacking = [name for name in NAMES if templates("en").get(f"command.{name}.topic") not in TOPICS]
    assert not lacking, f"add `topic` to the English catalogue entry: one of {list(TOPICS)}"


@pytest.mark.parametrize("language", LANGUAGES)
def test_help_opens_with_five_things_and_its_menu_leads_to_every_command(language):
    render = renderer(language)
    opening = render(Help("bound", tuple(name for name in FIRST if name in NAMES), NAMES))
    assert opening.text.count("\n- ") == 5

    [menu] = opening.controls
    topics = [list(TOPICS)[item.action.ref] for item in menu.items]
    pages = [render(HelpTopic(topic, NAMES)).text for topic in topics]
    assert max(map(len, pages)) < 2000
    assert sum(page.count("\n- ") for page in pages) == len(NAMES)
    for topic, item in zip(topics, menu.items, strict=True):  # its first word can be typed
        assert grammar.pick(item.label.replace("：", ":").split(":")[0], (topic, *TOPICS[topic]))
