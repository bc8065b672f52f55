"""`hermes-router web`: prints the link that signs a browser in to the workbench."""

from __future__ import annotations

import secrets
import sys
from argparse import Namespace

import aiohttp

from bot import config
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from bot.web.access import ADDRESS, PROOF, SIGN_IN, AccessKey
from router.api import storage_errors

TIMEOUT = 10  # seconds


async def main(arguments: Namespace) -> int:
    settings = config.load(config.locate(arguments.config))
    translate, port = Catalogue(settings), settings.web.port
    if not (port and settings.features.observe):
        raise UserError(translate("web.link.off"))
    with storage_errors(settings.state_dir):
        existing = None if arguments.new_key else AccessKey.load(settings.state_dir)
        key = existing or AccessKey.create(settings.state_dir)
    site = f"http://{ADDRESS}:{port}"
    try:
        if not await _has_key(site, key):  # the link would hand the key to another program
            raise UserError(translate("web.link.port_taken", port=str(port)))
    except aiohttp.ClientConnectorError:
        print(translate("web.link.not_running"), file=sys.stderr)
    print(translate("web.link.replaced" if arguments.new_key else "web.link.open"), file=sys.stderr)
    print(f"{site}{SIGN_IN}?key={key.text}")
    return 0


async def _has_key(site: str, key: AccessKey) -> bool:
    """Whether the server there is this workbench. Raises if nothing listens."""
    challenge = secrets.token_hex(16)
    expected = key.proof(challenge).encode()
    try:
        async with aiohttp.request(
            "GET",
            f"{site}{PROOF}?challenge={challenge}",
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(TIMEOUT),
        ) as response:
            return response.content_length == len(expected) and await response.read() == expected
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientError, TimeoutError):
        return False
