"""Builds links to other hosts from the config. Temporal is imported only when it is needed."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, cast

from bot.config import Config
from bot.errors import UserError
from relay.host import Link

if TYPE_CHECKING:
    from relay.remote.client import TemporalLink
    from relay.remote.transport import Server


def server(config: Config) -> Server:
    """The configured Temporal server. Raises `UserError` if the `temporal` extra is missing."""
    if not (find_spec("temporalio") and find_spec("cryptography")):
        raise UserError(
            "[temporal] needs the `temporal` extra. Install hermes-router with it, "
            'as in: pip install ".[temporal]"'
        )
    from relay.remote.transport import Server

    given = config.temporal
    return Server(given.address, given.secret, given.namespace, given.tls, given.api_key)


def key_variables(config: Config) -> tuple[str, ...]:
    """The variables that a worker must keep from its children."""
    return tuple(provider.api_key_env for provider in config.providers if provider.api_key_env)


def reconfigure(links: Mapping[str, Link], config: Config) -> None:
    for link in links.values():
        cast("TemporalLink", link).key_variables = key_variables(config)


async def links(config: Config) -> dict[str, Link]:
    """A link for each host. None connects yet, so a server that is down blocks no local project."""
    if not config.hosts:
        return {}
    temporal, timeout = server(config), config.temporal.timeout
    from relay.remote.client import TemporalLink
    from relay.remote.transport import Sender

    return {
        name: TemporalLink(await Sender.open(temporal, name), timeout, key_variables(config))
        for name in config.hosts
    }
