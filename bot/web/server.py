"""Serves the workbench on loopback: the sign-in, the public paths and the security headers."""

from __future__ import annotations

import logging
import re
import socket
from functools import cache, partial
from pathlib import Path

import anyio
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from bot.web import access, dashboard, prometheus
from bot.web.access import ADDRESS, AccessKey
from bot.web.routes import PAGES, Page
from bot.web.view import Site, ThreadLink, View
from relay.masking import Mask
from router.api import AppContext

log = logging.getLogger(__name__)

MAX_HEADER = 64 * 1024  # bytes; the cookies of every other server on this host arrive here too
_PUBLIC_PATHS = ("/healthz", "/metrics", "/style.css", access.SIGN_IN, access.PROOF)
# Other names are refused, to stop DNS rebinding. Any port is accepted, as it may be a tunnel's.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.I)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


async def serve(
    app: AppContext, mask: Mask, link: ThreadLink, listener: socket.socket, started: float
) -> None:
    """Answer a listening socket's connections until cancelled. `started` is the bot's start."""
    log.addFilter(_is_not_malformed_request)
    runner = web.AppRunner(
        Workbench(Site(app, mask, started, link)).application(),
        access_log=None,
        logger=log,
        max_field_size=MAX_HEADER,
        shutdown_timeout=1,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await anyio.sleep_forever()
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()


def _is_not_malformed_request(record: logging.LogRecord) -> bool:
    """Log filter for parser errors, which quote a request that may hold the key or the cookie."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


class Workbench:
    def __init__(self, site: Site) -> None:
        self._site = site

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard])
        prefix = "/{prefix:" + access.PREFIX_PATTERN + "}"
        for path, page in PAGES.items():
            application.router.add_get(prefix + path, partial(self._show, page))
        application.router.add_get(access.SIGN_IN, self._sign_in)
        application.router.add_get(access.PROOF, self._prove)
        application.router.add_get("/healthz", self._health)
        application.router.add_get("/metrics", self._metrics)
        application.router.add_get("/style.css", _style)
        application.on_response_prepare.append(_add_headers)
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _OWN_HOST.fullmatch(request.headers.get("Host", "")):
            raise web.HTTPForbidden(text=f"Open the workbench as {ADDRESS} or localhost.\n")
        if request.path not in _PUBLIC_PATHS:
            key = self._key()
            if not (key and key.admits(request.path, request.headers.get("Cookie", ""))):
                return self._refuse(request)
        try:
            return await handler(request)
        except web.HTTPNotFound:
            return self._error(request, 404, "web.not_found")
        except web.HTTPBadRequest as error:
            return self._error(request, 400, "web.bad_address", error.text or "")

    async def _show(self, page: Page, request: web.Request) -> web.StreamResponse:
        return await page(View(self._site, request))

    def _error(
        self, request: web.Request, status: int, title: str, advice: str = ""
    ) -> web.Response:
        view = View(self._site, request, f"{access.split(request.path)[0]}/")
        return view.render("error.html", status, title=view.translate(title), advice=advice)

    def _key(self) -> AccessKey | None:
        """Load the key for each request, so that a replaced key stops working at once."""
        return AccessKey.load(self._site.app.settings.state_dir)

    async def _sign_in(self, request: web.Request) -> web.Response:
        key = self._key()
        if not (key and key.matches(request.query.get("key", ""))):
            return self._refuse(request)
        front_page = View(self._site, request, f"{key.prefix}/").url("/")
        response = web.Response(status=303, headers={"Location": front_page})
        response.set_cookie(
            access.COOKIE,
            key.cookie,
            path=f"{key.prefix}/",
            max_age=access.COOKIE_SECONDS,
            httponly=True,
            samesite="Lax",  # `Strict` would drop it when the link is followed from another page
        )
        return response

    async def _prove(self, request: web.Request) -> web.Response:
        if (key := self._key()) is None:
            return self._refuse(request)
        return web.Response(text=key.proof(request.query.get("challenge", "")))

    def _refuse(self, request: web.Request) -> web.Response:
        response = View(self._site, request, "/").render("sign_in.html", 401)
        response.headers["WWW-Authenticate"] = "Cookie"
        return response

    async def _health(self, _request: web.Request) -> web.Response:
        found = await dashboard.health(self._site)
        status = 503 if found.status == "down" else 200
        return web.json_response(found.as_json(), status=status)

    async def _metrics(self, _request: web.Request) -> web.Response:
        text = prometheus.exposition(await dashboard.read(self._site))
        return web.Response(body=text.encode(), headers={"Content-Type": prometheus.CONTENT_TYPE})


@cache
def _stylesheet() -> str:
    """Every file of `styles/`, in the order of their names."""
    files = sorted(Path(__file__).with_name("styles").glob("*.css"))
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


async def _style(_request: web.Request) -> web.Response:
    return web.Response(text=_stylesheet(), content_type="text/css")


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
