"""The `help` command: the few things that one does every day, and the rest by topic."""

from __future__ import annotations

from router.model import grammar
from router.model.messages import Press
from router.model.notices import Help, Notice
from router.runtime.command import Command, MessageContext
from router.runtime.command_buttons import run_command
from router.runtime.context import AppContext
from router.runtime.feature import Button

FIRST = ("inbox", "diff", "finish", "stop")  # the commands on the help's first page
# By name, the words that also ask for it. A command's catalogue entry names its topic.
TOPICS = {
    "work": ("任务", "任務"),
    "iterations": ("迭代",),
    "merging": ("合并", "合併", "merge"),
    "settings": ("设置", "設定", "config"),
    "rules": ("规则", "規則"),
    "memory": ("记忆", "記憶"),
    "reports": ("报告", "報告"),
}
OPEN_TOPIC = "help_topic"  # a menu item, whose `ref` is the topic's position
_WORDS = ("帮助", "!help", "help")


class HelpTopic(Notice, tag="HelpTopic"):
    topic: str
    enabled: tuple[str, ...]  # every command's name


async def _show(ctx: MessageContext) -> None:
    names = [command.name for command in ctx.commands]
    first = tuple(name for name in FIRST if name in names)
    others = tuple(name for name in names if name not in first)
    await ctx.reply(Help("bound" if ctx.binding or ctx.found_lane else "unbound", first, others))


def _topic_in(text: str) -> str | None:
    named = (name for name, words in TOPICS.items() if grammar.pick(text, (name, *words)))
    return next(named, None)


async def _names_topic(ctx: MessageContext) -> bool:
    """Otherwise it is a request, such as "help me"."""
    return _topic_in(ctx.argument) is not None


async def _show_topic(ctx: MessageContext) -> None:
    topic = _topic_in(ctx.argument)
    assert topic
    await ctx.reply(HelpTopic(topic, tuple(command.name for command in ctx.commands)))


async def _on_pick(app: AppContext, press: Press) -> None:
    async with app.store.transaction() as tx:
        await run_command(tx, press, f"help {list(TOPICS)[press.action.ref]}")


COMMANDS = (
    Command("help", _WORDS, _show, needs="nothing", everyday=True),
    Command("help_topic", _WORDS, _show_topic, "name", "nothing", _names_topic),
)
BUTTONS: dict[str, Button] = {OPEN_TOPIC: _on_pick}
