"""An iteration's documents, deliverables and screenshots.

The agent wrote them, so the browser runs none. A picture is known by its first bytes, text is
shown inside a page of ours, and anything else, HTML and SVG included, can only be downloaded.
"""

from __future__ import annotations

import re
from functools import partial
from pathlib import PurePosixPath
from typing import get_args
from urllib.parse import quote

import anyio
from aiohttp import web

from bot.web.view import View
from bot.web.work import lines
from bot.web.work.source import of_iteration
from relay.browsing.results import (
    MAX_DOCUMENT_MB,
    MAX_DOCUMENTS,
    MAX_SCREENSHOTS,
    DocumentKind,
)
from relay.host import Host, TooLargeError
from router.api import Lane

MAX_TEXT, MAX_LINES = 200_000, 5000  # the characters and lines of a file that its page shows

_KINDS: tuple[DocumentKind, ...] = get_args(DocumentKind)
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


@of_iteration
async def list_page(view: View, lane: Lane, host: Host) -> web.Response:
    found = view.mask(await host.documents(lane.workspace))
    return view.render(
        "work/files.html",
        lane=view.mask(lane),
        sections={kind: [one for one in found if one.kind == kind] for kind in _KINDS},
        pictures={
            one
            for one in found
            if one.name.lower().endswith(_PICTURE_SUFFIXES) and one.size <= MAX_DOCUMENT_MB * 2**20
        },
        limits={"files": MAX_DOCUMENTS, "screenshots": MAX_SCREENSHOTS, "mb": MAX_DOCUMENT_MB},
    )


@of_iteration
async def file_page(view: View, lane: Lane, host: Host) -> web.Response:
    kind, name = _wanted(view)
    try:
        data = await _read(view, lane, host)
    except TooLargeError:
        return _too_large(view, lane)
    about = {"lane": view.mask(lane), "kind": kind, "name": view.mask(name), "size": len(data)}
    show = partial(view.render, "work/file.html", 200, **about)
    if _picture_type(data):
        return show(form="picture")
    if (whole := _text(data)) is None:
        return show(form="binary")
    text = "\n".join(whole[:MAX_TEXT].split("\n")[:MAX_LINES])
    is_cut = text.rstrip() != whole.rstrip()
    if name.lower().endswith((".md", ".markdown")):
        render = partial(show, form="markdown", text=text, is_cut=is_cut)
        return await anyio.to_thread.run_sync(render, abandon_on_cancel=True)
    code = await anyio.to_thread.run_sync(lines.of_text, name, text, abandon_on_cancel=True)
    return show(form="code", lines=code, is_cut=is_cut)


@of_iteration
async def content(view: View, lane: Lane, host: Host) -> web.Response:
    try:
        data = await _read(view, lane, host)
    except TooLargeError:
        return _too_large(view, lane)
    picture = _picture_type(data)
    name = quote(PurePosixPath(view.mask(_wanted(view)[1])).name, safe="")
    disposition = f"{'inline' if picture else 'attachment'}; filename*=UTF-8''{name}"
    return web.Response(
        body=data,
        content_type=picture or "application/octet-stream",
        headers={"Content-Disposition": disposition},
    )


def _wanted(view: View) -> tuple[DocumentKind, str]:
    for kind in _KINDS:
        if kind == view.request.match_info["kind"]:
            return kind, view.request.query.get("name", "")
    raise web.HTTPNotFound


async def _read(view: View, lane: Lane, host: Host) -> bytes:
    if (data := await host.read_document(lane.workspace, *_wanted(view))) is None:
        raise web.HTTPNotFound
    return view.mask(data)


def _too_large(view: View, lane: Lane) -> web.Response:
    why = view.translate("web.work.too_large", mb=MAX_DOCUMENT_MB)
    return view.render("work/unavailable.html", 403, lane=view.mask(lane), why=why)


def _picture_type(data: bytes) -> str:
    return next((name for name, start in _PICTURES.items() if re.match(start, data)), "")


def _text(data: bytes) -> str | None:
    """None unless it is UTF-8."""
    try:
        return None if b"\0" in data else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
