"""Takes in a voice note, and follows the user's choice: send, edit, drop or retry."""

from __future__ import annotations

from dataclasses import replace

from router.inbound.voice.notices import DROP, EDIT, RETRY, SEND, Transcript, VoiceReply
from router.inbound.voice.store import State, VoiceNote, VoiceNotes
from router.model import grammar
from router.model.agenda import WaitingItem
from router.model.messages import Action, Press
from router.model.notices import Misused, Notice, SimpleReply
from router.runtime.command import Command, MessageContext, is_users_own
from router.runtime.context import AppContext
from router.runtime.feature import Button
from router.store.database import Transaction
from router.store.events import DELETED

_TYPED = {"send": SEND, "发送": SEND, "drop": DROP, "丢弃": DROP, "retry": RETRY, "重试": RETRY}


async def accept(ctx: MessageContext) -> None:
    """Queue the note to be transcribed. Later messages do not wait for that."""
    await ctx.app.surface.acknowledge(ctx.message)
    async with ctx.mark_handled() as tx:
        await VoiceNotes(tx).put(VoiceNote(ctx.message.id, ctx.message.place))


async def draft(tx: Transaction, action: Action) -> str:
    """The transcript that an Edit button's form starts with. Empty for any other button."""
    note = await VoiceNotes(tx).find(action.ref) if action.verb == EDIT else None
    return note.text if note else ""


async def waiting(tx: Transaction) -> list[WaitingItem]:
    return await VoiceNotes(tx).waiting_items()


async def erase(tx: Transaction, message: int) -> None:
    """Withdraw a deleted voice note, and erase its transcript."""
    if note := await VoiceNotes(tx).find(message):
        await VoiceNotes(tx).update(note, state="dropped", text="")
        closed = Transcript("sent" if note.state == "sent" else "dropped", note.id, DELETED)
        await tx.outbox.revise(note.edit_key, closed)
        await VoiceNotes(tx).forget_transcript(note)


async def _on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        note = await VoiceNotes(tx).find(press.action.ref)
        return await _choose(tx, note, press.action.verb, press.text)


async def _on_command(ctx: MessageContext) -> None:
    edits = (grammar.after(word, ctx.argument) for word in ("edit", "修改"))
    text = grammar.strip_separator(next(filter(None, edits), ""))
    verb = EDIT if text else _TYPED.get(grammar.key(ctx.argument))
    if verb is None:
        await ctx.reply(Misused("voice"))
        return
    async with ctx.mark_handled() as tx:
        note = await VoiceNotes(tx).latest(ctx.message.place, _state_for(verb))
        if refusal := await _choose(tx, note, verb, text):
            await tx.outbox.add(ctx.message.place, refusal)


def _state_for(verb: str) -> State:
    return "failed" if verb == RETRY else "shown"


async def _choose(tx: Transaction, note: VoiceNote | None, verb: str, edited: str) -> Notice | None:
    """Carry out the choice, or return why that cannot be done."""
    if note is None or note.state != _state_for(verb):
        return VoiceReply(note.state if note else "none")
    if verb == RETRY:
        await VoiceNotes(tx).update(note, state="transcribing")
        return None
    if verb == DROP:
        await VoiceNotes(tx).update(note, state="dropped", text="")
        await tx.outbox.revise(note.edit_key, Transcript("dropped", note.id, note.text))
        return None
    return await _send(tx, note, edited.strip() if verb == EDIT else note.text)


async def _send(tx: Transaction, note: VoiceNote, text: str) -> Notice | None:
    """Give the voice message its text, and have it handled again as if it had been typed."""
    received = await tx.inbox.original(note.place, note.id)
    if not (received and received.message) or await tx.inbox.is_deleted(received):
        return VoiceReply("dropped")
    if not text:
        return SimpleReply("empty")
    message = replace(received.message, text=text)
    await tx.inbox.update(
        received, message=message, state="pending", confirmed=True, acknowledged=True
    )
    await VoiceNotes(tx).update(note, state="sent", text="")
    await tx.outbox.revise(note.edit_key, Transcript("sent", note.id, text))
    return None


COMMAND = Command("voice", ("!voice",), _on_command, "text", "project", is_users_own)
BUTTONS: dict[str, Button] = dict.fromkeys((SEND, EDIT, DROP, RETRY), _on_press)
