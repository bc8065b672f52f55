"""`!export` and `!import`."""

from __future__ import annotations

import base64

import anyio

from router.calls import Call
from router.enclosures import MAX_FILE_MB
from router.messages import Attachment
from router.notices import FileSent
from router.rules import drafts, exchange
from router.rules.library import Library
from router.rules.notices import RuleNote, RulesBroken
from router.rules.store import Draft, Drafts

MOST_CARDS = 5  # further conflicts wait in `!rules drafts`


async def export(library: Library, call: Call) -> None:
    async with call.settle() as tx:
        library.refresh()
        name = f"rules-export-{call.core.settings.local(tx.now):%Y%m%d}.zip"
        data = exchange.export(library, call.project, tx.now)
        notice = FileSent(name, base64.b64encode(data).decode()) if data else RuleNote("none")
        await tx.outbox.add(call.message.place, notice)


async def take_in(library: Library, call: Call) -> None:
    place, result = call.message.place, exchange.Imported()
    quoted = [file for quote in call.message.quotes for file in quote.attachments]
    files = [*call.message.attachments, *quoted]
    try:
        entries = [entry for file in files for entry in await _unpacked(call, file)]
    except exchange.BadArchiveError as error:
        await call.reply(RuleNote("bad_archive", str(error)))
        return
    if not entries:
        await call.reply(RuleNote("no_rules_inside" if files else "no_attachment"))
        return
    async with call.settle() as tx:
        library.refresh()
        for entry in entries:
            exchange.take_in(library, entry, result, tx.files)
            await anyio.lowlevel.checkpoint()  # a large library must not stop the heartbeat
        library.write_index()
        await tx.outbox.add(place, result.notice)
        if result.broken:
            await tx.outbox.add(place, RulesBroken.of(result.broken))
        waiting = {draft.file: draft for draft in await Drafts(tx).waiting("import")}
        for number, rule in enumerate(result.conflicts):
            draft = Draft.of("import", rule)
            draft = await drafts.keep(tx, library, waiting.get(draft.file, draft))
            if number < MOST_CARDS:
                await drafts.offer(tx, library, draft, place)


async def _unpacked(call: Call, file: Attachment) -> list[exchange.Entry]:
    if file.size > MAX_FILE_MB << 20:
        raise exchange.BadArchiveError(f"it is over {MAX_FILE_MB} MB")
    return exchange.in_zip(await call.core.surface.download(file))
