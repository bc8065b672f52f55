"""All the text that a message shows: its content, embeds, components and poll."""

from __future__ import annotations

from collections.abc import Iterator

import discord


def text_of(message: discord.Message | discord.MessageSnapshot, *, previews: bool = True) -> str:
    """`previews` are the embeds that Discord makes of the pages that the message links to."""
    has_link = "://" in message.content
    lines: list[str | None] = [message.content]
    for embed in message.embeds:
        if previews or not (has_link and embed.url):
            lines += _embed(embed)
    for component in message.components:
        lines += _component(component)
    if isinstance(message, discord.Message) and message.poll:  # a forward has none
        lines.append(message.poll.question)
        lines += (f"- {answer.text}" for answer in message.poll.answers)
    return "\n".join(filter(None, lines))


def _embed(embed: discord.Embed) -> Iterator[str | None]:
    yield from (embed.author.name, embed.title, embed.url, embed.description)
    for field in embed.fields:
        yield ": ".join(filter(None, (field.name, field.value)))
    yield from (embed.image.url, embed.footer.text)


def _component(component: discord.Component) -> Iterator[str | None]:
    match component:
        case discord.TextDisplay():
            yield component.content
        case discord.Button():
            yield " ".join(
                filter(None, (component.label and f"[{component.label}]", component.url))
            )
        case discord.SelectMenu():
            yield component.placeholder
            yield from (f"- {option.label}" for option in component.options)
        case discord.ThumbnailComponent():
            yield component.description
        case discord.MediaGalleryComponent():
            yield from (item.description for item in component.items)
        case discord.SectionComponent():
            for child in (*component.children, component.accessory):
                yield from _component(child)
        case discord.ActionRow() | discord.Container():
            for child in component.children:
                yield from _component(child)
