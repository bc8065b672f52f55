"""`!export` and `!import`."""

from __future__ import annotations

import base64

import anyio

from router.calls import Call
from router.enclosures import MAX_FILE_MB
from router.notices import FileSent
from router.rules import drafts, exchange
from router.rules.library import Library
from router.rules.notices import Broken, RuleNote, RulesBroken, RulesImported
from router.rules.store import Draft, Drafts

MOST_CARDS = 5  # further conflicts wait in `!rules drafts`


async def export(library: Library, call: Call) -> None:
    library.refresh()
    now = call.core.clock.now()
    name = f"rules-export-{call.core.settings.local(now):%Y%m%d}.zip"
    data = base64.b64encode(exchange.export(library, now)).decode()
    await call.reply(FileSent(name, data) if library.rules else RuleNote("none"))


async def take_in(library: Library, call: Call) -> None:
    message, result = call.message, exchange.Imported()
    files = [
        *message.attachments,
        *(file for quote in message.quotes for file in quote.attachments),
    ]
    if not files:
        await call.reply(RuleNote("no_attachment"))
        return
    try:
        entries = []
        for file in files:
            if file.size > MAX_FILE_MB << 20:
                raise exchange.BadArchiveError(f"it is over {MAX_FILE_MB} MB")
            entries += exchange.in_zip(await call.core.surface.download(file))
        if not entries:
            raise exchange.BadArchiveError("it has no ban/, gap/ or lazy/ folder with .md files")
    except exchange.BadArchiveError as error:
        await call.reply(RuleNote("bad_archive", str(error)))
        return
    library.refresh()
    for entry in entries:
        exchange.take_in(library, entry, result)
        await anyio.lowlevel.checkpoint()
    library.refresh()
    library.write_index()
    async with call.settle() as tx:
        advisory = sum(rule.is_advisory for rule in result.added)
        counts = (len(result.added), advisory, result.same, len(result.conflicts))
        await tx.outbox.add(message.place, RulesImported(*counts))
        if result.broken:
            await tx.outbox.add(
                message.place, RulesBroken(tuple(Broken(*b) for b in result.broken.items()))
            )
        waiting = {draft.file: draft for draft in await Drafts(tx).waiting("import")}
        for number, rule in enumerate(result.conflicts):
            draft = Draft("import", rule.folder, rule.stem, rule.dumped())
            draft = await drafts.keep(tx, library, waiting.get(draft.file, draft))
            if number < MOST_CARDS:
                await drafts.offer(tx, library, draft, message.place)
