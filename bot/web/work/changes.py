"""An iteration's diff by file: what is not merged yet, and what each of its merges brought."""

from __future__ import annotations

from dataclasses import dataclass, replace

import anyio
from aiohttp import web

from bot.web.view import View
from bot.web.work import lines
from bot.web.work.source import of_iteration
from relay import patches
from relay.host import Host
from relay.patches import Diff, FileChange
from router.api import Lane, events, queries

MAX_MERGES = 50
FILES_PER_PAGE = 50
PREVIEW_LINES = 300  # of one file, on the page of all files
PAGE_LINES = 2000  # of all the previews on a page
FILE_LINES = 5000  # on a file's own page


@dataclass(frozen=True)
class PastMerge:
    commit: str
    at: float
    is_rolled_back: bool = False


@dataclass(frozen=True)
class ShownFile:
    change: FileChange
    status: str
    lines: list[lines.CodeLine]
    is_cut: bool


@of_iteration
async def page(view: View, lane: Lane, host: Host) -> web.Response:
    merges = await _merges(view, lane)
    number = view.number("merge", len(merges) if lane.merged else 0)
    if number > len(merges):
        raise web.HTTPNotFound
    diff = await host.read_changes(lane.workspace, tuple(one.commit for one in merges[:number]))
    has_unmerged = not lane.merged
    if merges and not number and not (diff and (diff.files or diff.files_withheld)):
        number, has_unmerged = len(merges), False
        diff = await host.read_changes(lane.workspace, tuple(one.commit for one in merges))
    page_number, path = view.number("page", 1), view.request.query.get("file", "")
    return view.render(
        "work/changes.html",
        lane=view.mask(lane),
        merges=merges,
        merge=number,
        has_unmerged=has_unmerged,
        diff=diff,
        files=await _files(view, diff or Diff((), ""), page_number, path),
        is_one_file=bool(path),
        page=page_number,
        has_next=bool(diff and not path and len(diff.files) > page_number * FILES_PER_PAGE),
        limits={"preview": PREVIEW_LINES, "file": FILE_LINES, "line": lines.MAX_LINE},
    )


async def _merges(view: View, lane: Lane) -> list[PastMerge]:
    records = await queries.merges_and_rollbacks(view.app.store, lane.id, MAX_MERGES)
    merges: dict[int, PastMerge] = {}  # by event
    in_place: list[int] = []
    for record in records:
        if isinstance(record.event, events.WorkMerged):
            merges[record.id] = PastMerge(record.event.commit, record.at)
            in_place.append(record.id)
        elif in_place:  # a rollback reverts the latest merge that is still in place
            latest = in_place.pop()
            merges[latest] = replace(merges[latest], is_rolled_back=True)
    return list(merges.values())


async def _files(view: View, diff: Diff, page_number: int, path: str) -> list[ShownFile]:
    """The one file at `path`, or else the previews of one page of files."""
    files = list(zip(diff.files, patches.by_file(diff.patch), strict=True))
    if path:
        files = [(change, patch) for change, patch in files if view.mask(change.path) == path]
    else:
        files = files[(page_number - 1) * FILES_PER_PAGE :][:FILES_PER_PAGE]
    if not files and (path or page_number > 1):
        raise web.HTTPNotFound
    shown, room = [], PAGE_LINES
    for change, patch in files:
        limit = FILE_LINES if path else min(PREVIEW_LINES, room)
        shown.append(await _file(view, change, patch, limit))
        room -= len(shown[-1].lines)
    return shown


async def _file(view: View, change: FileChange, patch: str, limit: int) -> ShownFile:
    start = patch.partition("\n@@")[2].split("\n", limit + 1)[: limit + 1]
    text = view.mask("@@" + "\n".join(start))
    found = await anyio.to_thread.run_sync(
        lines.of_patch, change.path, text, abandon_on_cancel=True
    )
    found = found[:limit]
    is_cut = sum(one.kind in ("added", "removed") for one in found) < change.added + change.removed
    return ShownFile(view.mask(change), lines.status(patch), found, is_cut)
