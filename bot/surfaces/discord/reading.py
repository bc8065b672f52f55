"""Converts Discord's messages to the router's, and tells which are from allowed users."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal

import discord

from bot.surfaces.discord.contents import text_of
from bot.surfaces.discord.rest import Rest
from router.api import Attachment, Incoming, Quote, Voice

# The other types are system messages, even where they name a person as their author.
AUTHORED_TYPES = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,  # these two are an app's replies to a command
    discord.MessageType.context_menu_command,
)


def is_from_allowed_user(rest: Rest, message: discord.Message) -> bool:
    return message.author.id in rest.allowed and message.type in AUTHORED_TYPES


def incoming(rest: Rest, message: discord.Message, place: object) -> Incoming:
    """Convert a message. `place` is its channel or thread, fully fetched."""
    channel, title = parent_and_title(rest, place) or (message.channel.id, "")
    unsupported: Literal["voice", "sticker"] | None = "sticker" if message.stickers else None
    voice = _voice(message)
    if message.flags.voice and not voice:
        unsupported = "voice"
    # Typing the bot's name often completes to the role that Discord made for it.
    role = message.guild.self_role.id if message.guild and message.guild.self_role else rest.me
    mention = re.match(rf"\s*<@[!&]?({rest.me}|{role})>", message.content)
    return Incoming(
        message.id,
        message.channel.id,
        channel,
        message.author.id,
        message.content,
        message.created_at.timestamp(),
        title,
        mention[0] if mention else "",
        () if message.flags.voice else _attachments(message, message.attachments),
        _quotes(rest, message),
        unsupported,
        voice=voice,
    )


def parent_and_title(rest: Rest, place: object) -> tuple[int, str] | None:
    """A thread's channel and title, or None for no thread. A stranger's title is left empty."""
    if not isinstance(place, discord.Thread):
        return None
    return place.parent_id, place.name if is_bot_or_allowed(rest, place.owner_id) else ""


def is_bot_or_allowed(rest: Rest, user: int) -> bool:
    return user == rest.me or user in rest.allowed


def quote(rest: Rest, how: Literal["reply", "starter"], message: discord.Message) -> Quote:
    """A message that was replied to or that started a thread, as context for a request."""
    author: Literal["user", "bot", "other"] = "bot" if message.author.id == rest.me else "other"
    if message.author.id in rest.allowed and not message.message_snapshots:
        author = "user"
    source = next(iter(message.message_snapshots), message)
    # A linked page is not the user's own words, and the bot's buttons add nothing.
    text = source.content if author == "bot" else text_of(source, previews=author == "other")
    return Quote(how, author, text, _attachments(message, source.attachments))


def _voice(message: discord.Message) -> Voice | None:
    if not (message.flags.voice and len(message.attachments) == 1):
        return None
    [audio] = _attachments(message, message.attachments)
    return Voice(audio, message.attachments[0].duration or 0)


def _quotes(rest: Rest, message: discord.Message) -> tuple[Quote, ...]:
    replied_to = message.reference and message.reference.resolved
    if message.type is discord.MessageType.reply and isinstance(replied_to, discord.Message):
        return (quote(rest, "reply", replied_to),)
    return tuple(
        Quote("forward", "other", text_of(snapshot), _attachments(message, snapshot.attachments))
        for snapshot in message.message_snapshots
    )


def _attachments(
    message: discord.Message, files: Sequence[discord.Attachment]
) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(file.id, _name(file), file.size, file.url, message.channel.id, message.id)
        for file in files
    )


def _name(file: discord.Attachment) -> str:
    # Discord may strip Chinese from the name, and keep the original, minus its suffix, as a title.
    suffix = PurePath(f"x{file.filename}").suffix
    return file.title.removesuffix(suffix) + suffix if file.title else file.filename
