"""The program that takes one screenshot. It runs as a child, so the bot never loads Playwright.

It reads a `BrowserOrder` from stdin, writes the picture, and prints what it saw as JSON.
"""

from __future__ import annotations

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from playwright.async_api import Browser, ConsoleMessage, Error, Page, Playwright, async_playwright

from relay import masking
from relay.jobs.proxy import JobProxy
from relay.jobs.screenshots import BrowserOrder

SCREENS = {"phone": (390, 844), "desktop": (1280, 800)}  # in CSS pixels
TALLEST = 4000  # CSS pixels of a full page
LARGEST = 3_000_000  # bytes; a larger PNG is taken again as a JPEG
MOST_ERRORS, LONGEST_ERROR = 20, 500
LOAD_MS, SETTLE_MS = 30_000, 3_000

_FLAGS = (
    "--proxy-bypass-list=<-loopback>",  # or local addresses would go round the proxy
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # A proxy carries no UDP. The headless shell and the full browser each know one of these.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
)
# Chromium's own background requests, which are blocked too but are not the page's.
_CHROMIUM_HOSTS = ("google.com", "gvt1.com", "www.gstatic.com", "update.googleapis.com")


class _PageError(Exception):
    """The page cannot be shown. The message says why."""


async def _main(order: BrowserOrder) -> None:
    proxy = JobProxy(dict(order.addresses))
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    async with async_playwright() as playwright:
        browser = await _launch(playwright, order.chromium, server.sockets[0].getsockname()[1])
        requested: set[str | None] = set()
        try:
            page = await _new_page(browser, order.screen)
            page.context.on(
                "request", lambda request: requested.add(urlsplit(request.url).hostname)
            )
            seen = await _photograph(page, order, proxy)
        except (Error, _PageError) as error:
            reason = str(error).partition("\nCall log:")[0]
            blocked = ", ".join(_blocked(proxy, requested))
            print(reason, f"Blocked, as no job of this iteration: {blocked}" if blocked else "")
            seen = None
        finally:
            await browser.close()
    if seen:
        print(json.dumps(seen | {"blocked": _blocked(proxy, requested)}))
    sys.stdout.flush()
    os._exit(0 if seen else 1)  # the proxy's open connections are not worth waiting for


async def _launch(playwright: Playwright, program: str, proxy_port: int) -> Browser:
    """Start Chromium in a new profile, with its own sandbox where the system permits one."""
    flags = [f"--proxy-server=socks5://127.0.0.1:{proxy_port}", *_FLAGS]
    launch = playwright.chromium.launch
    if os.geteuid() != 0:
        with suppress(Error):
            return await launch(executable_path=program, args=flags, chromium_sandbox=True)
    return await launch(executable_path=program, args=flags)


async def _new_page(browser: Browser, screen: str) -> Page:
    (width, height), is_phone = SCREENS[screen], screen == "phone"
    page = await browser.new_page(
        viewport={"width": width, "height": height},
        device_scale_factor=2 if is_phone else 1,
        is_mobile=is_phone,
        has_touch=is_phone,
        accept_downloads=False,
    )
    page.set_default_timeout(LOAD_MS)
    return page


async def _photograph(page: Page, order: BrowserOrder, proxy: JobProxy) -> dict[str, object]:
    errors = _collect_errors(page)
    response = await page.goto(order.url, wait_until="domcontentloaded")
    with suppress(Error):  # a page that polls is never idle
        await page.wait_for_load_state("networkidle", timeout=SETTLE_MS)
    picture = await _picture(page, order)
    if not proxy.was_used:
        raise _PageError("A policy on this machine keeps Chromium from using the router's proxy.")
    if urlsplit(page.url).scheme not in ("http", "https"):
        raise _PageError("The page went to an address that it may not open.")
    Path(order.picture).write_bytes(picture)
    url = masking.head(page.url, LONGEST_ERROR)
    return {"url": url, "status": response.status if response else 0, "errors": errors}


def _collect_errors(page: Page) -> list[str]:
    """A list that fills with the page's console errors and uncaught exceptions."""
    errors: list[str] = []

    def add(text: str) -> None:
        text = masking.head(text, LONGEST_ERROR)
        if text not in errors and len(errors) < MOST_ERRORS:
            errors.append(text)

    def on_console(message: ConsoleMessage) -> None:
        source = message.location["url"]
        if message.type == "error" and not source.endswith("/favicon.ico"):
            add(f"{message.text} ({source})" if source else message.text)

    page.on("console", on_console)
    page.on("pageerror", lambda error: add(f"Uncaught {error.stack or error.message}"))
    return errors


async def _picture(page: Page, order: BrowserOrder) -> bytes:
    width, _ = SCREENS[order.screen]
    for kind in ("png", "jpeg"):
        picture = await page.screenshot(
            type=kind,
            full_page=order.full_page,
            clip={"x": 0, "y": 0, "width": 2 * width, "height": TALLEST}
            if order.full_page
            else None,
            scale="css" if order.full_page else "device",
        )
        if len(picture) <= LARGEST:
            return picture
    raise _PageError(f"The picture is over {LARGEST // 10**6} MB. Take it without `full_page`.")


def _blocked(proxy: JobProxy, requested: set[str | None]) -> list[str]:
    """The blocked addresses that the page asked for."""
    hosts = {address: address.rpartition(":")[0] for address in proxy.blocked}
    return [
        a for a, host in hosts.items() if host in requested or not host.endswith(_CHROMIUM_HOSTS)
    ]


if __name__ == "__main__":
    asyncio.run(_main(BrowserOrder(**json.load(sys.stdin))))
