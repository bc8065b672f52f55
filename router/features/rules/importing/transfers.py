"""The commands `!export` and `!import`."""

from __future__ import annotations

import base64

import anyio

from router.api import MAX_FILE_MB, Attachment, FileSent, MessageContext
from router.features.rules import drafts
from router.features.rules.importing import canon
from router.features.rules.library import Library
from router.features.rules.notices import RuleNote, RulesBroken
from router.features.rules.store import Draft, Drafts

MAX_OFFERS = 5  # further conflicts wait in `!rules drafts`


async def on_export(library: Library, ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        library.refresh()
        name = f"rules-export-{ctx.app.settings.local(tx.now):%Y%m%d}.zip"
        data = canon.export(library, ctx.project, tx.now, ctx.app.mask)
        notice = FileSent(name, base64.b64encode(data).decode()) if data else RuleNote("none")
        await tx.outbox.add(ctx.message.place, notice)


async def on_import(library: Library, ctx: MessageContext) -> None:
    place, result = ctx.message.place, canon.ImportResult()
    quoted = [file for quote in ctx.message.quotes for file in quote.attachments]
    files = [*ctx.message.attachments, *quoted]
    try:
        entries = [entry for file in files for entry in await _download_entries(ctx, file)]
    except canon.BadArchiveError as error:
        await ctx.reply(RuleNote("bad_archive", str(error)))
        return
    if not entries:
        await ctx.reply(RuleNote("no_rules_inside" if files else "no_attachment"))
        return
    async with ctx.mark_handled() as tx:
        library.refresh()
        with library.batch():
            for entry in entries:
                canon.import_entry(library, entry, result, tx.files)
                await anyio.lowlevel.checkpoint()  # a large library must not stop the heartbeat
        await tx.outbox.add(place, result.notice)
        if result.broken:
            await tx.outbox.add(place, RulesBroken.of(result.broken))
        waiting = {draft.file: draft for draft in await Drafts(tx).waiting("import")}
        for number, rule in enumerate(result.conflicts):
            draft = Draft.of("import", rule)
            draft = await drafts.save(tx, library, waiting.get(draft.file, draft))
            if number < MAX_OFFERS:
                await drafts.offer(tx, library, draft, place)


async def _download_entries(ctx: MessageContext, file: Attachment) -> list[canon.ArchiveEntry]:
    if file.size > MAX_FILE_MB << 20:
        raise canon.BadArchiveError(f"it is over {MAX_FILE_MB} MB")
    return canon.read_zip(await ctx.app.surface.download(file))
