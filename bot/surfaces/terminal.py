"""A terminal as the router's surface: one channel, and one place in view at a time."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bot.render.catalogue import Catalogue
from bot.render.messages import Control, RenderedMessage
from bot.render.renderer import Renderer
from router.api import (
    Action,
    Attachment,
    GoneError,
    Incoming,
    OutboxMessage,
    Press,
    Quote,
    Router,
    Sent,
    grammar,
)

CHANNEL = USER = 1
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Button(NamedTuple):
    action: Action
    choice: int | None
    place: int  # where it was shown, and so where it acts


class TerminalCatalogue(Catalogue):
    """Prefers a template's terminal version, `terminal.instead.KEY`, if there is one."""

    def __call__(self, key: str, /, **fields: object) -> str:
        instead = f"terminal.instead.{key}"
        return super().__call__(instead if instead in self._templates else key, **fields)


class Terminal:
    max_file = 100 * 1024 * 1024

    def __init__(self, render: Renderer, downloads: Path, write: Callable[[str], None]) -> None:
        self._render, self._downloads, self._write = render, downloads, write
        self._place, self._last_id = CHANNEL, 0
        self._titles = {CHANNEL: render.translate("terminal.chat")}
        self._buttons: list[_Button] = []  # numbered from 1, never reused
        self._shown: dict[int, RenderedMessage] = {}  # editable messages, by outbox id

    async def start(self, router: Router, project: str) -> None:
        """Bind the project, and show any unfinished work from the last session."""
        self.show_text("terminal.welcome")
        await router.receive(replace(self.message(f"bind project {project}"), origin="slash"))
        self._titles |= await router.iteration_names(project)
        await router.repeat_questions(CHANNEL)
        if await router.has_unfinished_tasks():
            await router.receive(self.message("status"))

    async def handle_line(self, router: Router, line: str) -> None:
        """Handle a button's number (`#2`), `!back` or `!new`. Any other line is a message."""
        folded = grammar.key(line)
        if re.fullmatch(r"#\d{1,6}(,#?\d{1,6})*", folded):
            await self._press(router, [int(number) for number in re.findall(r"\d+", folded)])
        elif folded == "!back":
            self._go_to(CHANNEL, self._titles[CHANNEL])
        elif (title := grammar.after("!new", line)) is not None:
            self._go_to(self._new_id(), title.strip())
        elif line.strip():
            await router.receive(self.message(line))

    def show_text(self, key: str) -> None:
        """Print the template `key`."""
        self._show(self._place, self._render.translate(key))

    def message(self, text: str) -> Incoming:
        title = "" if self._place == CHANNEL else self._titles[self._place]
        return Incoming(self._new_id(), self._place, CHANNEL, USER, text, time.time(), title)

    async def send(self, outgoing: OutboxMessage, unsure_after: int | None) -> Sent:
        rendered = self._render(outgoing.notice)
        if outgoing.edit_key:
            self._shown[outgoing.id] = rendered
        saved = [self._save(outgoing, file.name, file.data) for file in rendered.files]
        buttons = self._numbered(rendered.controls, outgoing.place)
        self._show(outgoing.place, rendered.text, rendered.footer, *saved, buttons)
        return Sent(self._new_id(), is_last=True)

    async def edit(self, outgoing: OutboxMessage) -> int:
        """Print the lines and buttons that are new, since printed text cannot be edited."""
        assert outgoing.revised and outgoing.message_id
        rendered = self._render(outgoing.revised)
        before = self._shown.get(outgoing.id, RenderedMessage(""))
        self._shown[outgoing.id] = rendered
        old = set(f"{before.text}\n{before.footer}".splitlines())
        new = (
            line for line in f"{rendered.text}\n{rendered.footer}".splitlines() if line not in old
        )
        added = [control for control in rendered.controls if control not in before.controls]
        self._show(outgoing.place, *new, self._numbered(added, outgoing.place))
        return outgoing.message_id

    async def remove(self, outgoing: OutboxMessage) -> None:
        """Only forgets it, since printed text cannot be taken back."""
        self._shown.pop(outgoing.id, None)

    async def audience(self) -> set[int]:
        return {USER}

    async def readable_from(self, here: int, channels: Collection[int]) -> Collection[int]:
        return channels

    async def acknowledge(self, message: Incoming) -> None:
        """Does nothing: the terminal has already echoed the message."""

    async def open_thread(self, on: Incoming, title: str, existing: int | None) -> int:
        self._go_to(existing or on.id, title)
        return self._place

    async def notice_thread(self, forum: int) -> int:
        return CHANNEL

    async def archive(self, thread: int) -> None:
        """Does nothing: a terminal has no list of threads."""

    async def starter(self, message: Incoming) -> Quote | None:
        return None

    async def download(self, attachment: Attachment) -> bytes:
        raise GoneError(attachment.name)

    async def _press(self, router: Router, numbers: list[int]) -> None:
        pressed = [self._buttons[n - 1] for n in numbers if 0 < n <= len(self._buttons)]
        if len(pressed) < len(numbers) or len({button.action for button in pressed}) > 1:
            self.show_text("terminal.no_control")
            return
        choices = tuple(sorted({button.choice for button in pressed if button.choice is not None}))
        action, _, place = pressed[0]
        press = Press(action, place, USER, choices, id=self._new_id(), channel=CHANNEL)
        if notice := await router.press(press):
            self._show(self._place, self._render(notice).text)

    def _numbered(self, controls: Sequence[Control], place: int) -> str:
        """Give each button a number to type, and return their labels as one line."""
        labels = []
        for control in (item for shown in controls for item in shown.items or [shown]):
            if control.form:  # in a terminal, the text is simply typed
                continue
            choices = (
                enumerate(control.options) if control.options else [(control.choice, control.label)]
            )
            for choice, label in choices:
                self._buttons.append(_Button(control.action, choice, place))
                labels.append(f"[#{len(self._buttons)} {label}]")
        return "  ".join(labels)

    def _save(self, outgoing: OutboxMessage, name: str, data: bytes) -> str:
        path = self._downloads / f"{outgoing.id}-{name}"
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.write_bytes(data)
        return self._render.translate("terminal.saved", path=path)

    def _go_to(self, place: int, title: str) -> None:
        self._place, self._titles[place] = place, title
        self._show(place, f"── {title} ──")

    def _show(self, place: int, *lines: str) -> None:
        if text := re.sub(r"(?m)^-# ", "", "\n".join(filter(None, lines))):
            origin = "" if place == self._place else f"({self._titles.get(place, '…')}) "
            self._write(_CONTROL_CHARACTERS.sub("", f"{origin}{text}\n"))

    def _new_id(self) -> int:
        self._last_id = max(self._last_id + 1, time.time_ns())
        return self._last_id
