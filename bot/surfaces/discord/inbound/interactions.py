"""Handles buttons, forms, slash commands and autocomplete. Discord allows each three seconds."""

from __future__ import annotations

import logging
from contextlib import suppress
from typing import Any, cast

import anyio
import discord
from discord.app_commands import Choice

from bot.render import markdown
from bot.render.renderer import Renderer
from bot.surfaces.discord import reading
from bot.surfaces.discord.formatting import controls
from bot.surfaces.discord.inbound import slash
from bot.surfaces.discord.inbound.event_queue import EventQueue
from bot.surfaces.discord.rest import Rest, retry_while_away
from router.api import Command, Incoming, Notice, Press, Router, SimpleReply, SurfaceError, grammar

log = logging.getLogger(__name__)

MAX_CHOICES = 25


class Interactions:
    def __init__(self, rest: Rest, router: Router, queue: EventQueue, render: Renderer) -> None:
        self._rest, self._router, self._queue, self._render = rest, router, queue, render
        self.connected = anyio.Event()

    async def register(self) -> None:
        """Upload the slash commands, once the gateway has connected."""

        @retry_while_away
        async def upload() -> None:
            app = self._router.app
            async with self._rest.call() as client:
                assert client.application_id
                wanted = slash.definitions(self._router.commands, app.settings.language)
                await client.http.bulk_upsert_global_commands(client.application_id, wanted)

        await self.connected.wait()  # loading both locales first would delay connecting
        try:
            await upload()
        except Exception:
            log.exception("The slash commands were not registered. Typed ones work.")

    async def handle(self, interaction: discord.Interaction) -> None:
        try:
            await self._handle(interaction, cast(dict[str, Any], interaction.data))
        except SurfaceError as error:  # too late for Discord, but what was pressed has been done
            log.info("An interaction went unanswered: %s", error)
        except Exception:
            log.exception("an interaction failed")

    async def _handle(self, interaction: discord.Interaction, data: dict[str, Any]) -> None:
        is_allowed = interaction.user.id in self._rest.allowed
        command = slash.find(self._router.commands, data.get("name", ""))
        typed = "".join(str(option["value"]) for option in data.get("options", []))
        if interaction.type is discord.InteractionType.autocomplete:
            await self._autocomplete(interaction, command if is_allowed else None, typed)
        elif not is_allowed:
            await self._reply_privately(interaction, SimpleReply("not_allowed"))
        elif command:
            await self._command(interaction, command, typed)
        else:
            await self._press(interaction, data)

    async def _press(self, interaction: discord.Interaction, data: dict[str, Any]) -> None:
        if (parsed := controls.parse(pressed := controls.pressed_id(data))) is None:
            await self._reply_privately(interaction, SimpleReply("too_late"))
            return
        action, detail, generation = parsed
        if detail == controls.FORM:
            draft = await self._router.draft(action)
            title = self._render.translate("form.edit" if draft else "form.title")
            form = controls.form(action, title, generation, draft)
            async with self._rest.call():
                await interaction.response.send_modal(form)
            return
        picked = (value for value in data.get("values", []) if value != pressed)
        choices = tuple(sorted(map(int, [detail] if detail else picked)))
        fields = (field for row in data.get("components", []) for field in row["components"])
        text = "".join(field["value"] for field in fields)
        place, user = interaction.channel_id or 0, interaction.user.id
        channel, title = self._channel_and_title(interaction)
        press = Press(
            action, place, user, choices, text, generation, interaction.id, channel, title
        )
        await self._queue.caught_up.wait()  # which may show that the button is a stale one
        await self._reply_privately(interaction, await self._router.press(press))

    async def _command(
        self, interaction: discord.Interaction, command: Command, typed: str
    ) -> None:
        """Post the command as if it had been typed, so that a thread can be opened on it."""
        word = command.words[0 if self._router.app.settings.language == "zh" else -1]
        text, message_id = f"{word} {typed}".strip(), interaction.id
        with suppress(SurfaceError):
            async with self._rest.call(0.2):
                echo = await interaction.response.send_message(
                    markdown.code(self._render.mask(text))
                )
                message_id = echo.message_id or message_id
        place, (channel, title) = interaction.channel_id or 0, self._channel_and_title(interaction)
        sent_at = interaction.created_at.timestamp()
        user = interaction.user.id
        self._queue.command(
            Incoming(message_id, place, channel, user, text, sent_at, title, origin="slash")
        )

    async def _autocomplete(
        self, interaction: discord.Interaction, command: Command | None, typed: str
    ) -> None:
        names = []
        if command and command.suggest:
            names = await command.suggest(self._router.app, self._channel_and_title(interaction)[0])
        matching = [n for n in names if grammar.key(typed) in grammar.key(n) and len(n) <= 100]
        async with self._rest.call():
            await interaction.response.autocomplete(
                [Choice(name=name, value=name) for name in matching[:MAX_CHOICES]]
            )

    async def _reply_privately(
        self, interaction: discord.Interaction, notice: Notice | None
    ) -> None:
        """Show the notice to this user alone. With none, just acknowledge the interaction."""
        async with self._rest.call():
            if notice:
                await interaction.response.send_message(self._render(notice).text, ephemeral=True)
            else:
                await interaction.response.defer()

    def _channel_and_title(self, interaction: discord.Interaction) -> tuple[int, str]:
        found = reading.parent_and_title(self._rest, interaction.channel)
        return found or (interaction.channel_id or 0, "")
