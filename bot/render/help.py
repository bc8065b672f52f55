"""The layouts of the help, and of a command's usage."""

from __future__ import annotations

from collections.abc import Iterable

from bot.render import markdown
from bot.render.catalogue import Catalogue, command_templates
from bot.render.messages import Control, RenderedMessage, filled, lay_out, menu
from router.api import OPEN_TOPIC, TOPICS, Action, HelpTopic, notices


@lay_out.register
def _help(notice: notices.Help, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, everyday=_listed(notice.everyday, translate))
    enabled = (*notice.everyday, *notice.others)
    items = [
        Control(translate(f"topic.{topic}"), Action(OPEN_TOPIC, position))
        for position, topic in enumerate(TOPICS)
        if _under(topic, enabled)
    ]
    return RenderedMessage(text, controls=(menu(translate("Help.menu"), items),) if items else ())


@lay_out.register
def _topic(notice: HelpTopic, translate: Catalogue) -> RenderedMessage:
    rows = _listed(_under(notice.topic, notice.enabled), translate) or translate("Help.off")
    title = translate(f"topic.{notice.topic}")
    return RenderedMessage(filled(notice, translate, title=title, rows=rows))


@lay_out.register
def _misused(notice: notices.Misused, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(filled(notice, translate, usage=_usage(notice.command, translate)))


def _under(topic: str, commands: Iterable[str]) -> list[str]:
    """The commands of a topic. Only the English entry of a command names its topic."""
    return [
        name for name in commands if command_templates("en").get(f"command.{name}.topic") == topic
    ]


def _listed(commands: Iterable[str], translate: Catalogue) -> str:
    return "\n".join(f"- {_usage(name, translate)}" for name in commands)


def _usage(command: str, translate: Catalogue) -> str:
    form, does = translate(f"command.{command}.form"), translate(f"command.{command}.does")
    return f"{markdown.code(form)} {does}"
