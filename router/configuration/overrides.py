"""Settings that differ from the config file, which is never rewritten.

An override comes from the user in the chat, or from an approved proposal. It lasts until the user
drops it or edits its key in the file. Every function here updates `app.settings` at once, and a
transaction that is rolled back restores them.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from relay.runs import Mode
from relay.secrets.command_values import secrets_in
from router.configuration import keys
from router.configuration.keys import SettingError
from router.configuration.notices import OverrideEnded
from router.configuration.store import Override, Overrides
from router.outbound.default_channel import channel_for_news
from router.runtime.context import AppContext
from router.store.database import Transaction

log = logging.getLogger(__name__)

LONGEST_VALUE = 1000  # characters


async def set_for_project(
    app: AppContext, tx: Transaction, project: str, values: Mapping[str, object]
) -> None:
    """Change keys of `ProjectSettings`, as in `{"setup": "npm ci", "providers": ["kimi"]}`.

    Call it only for the user's own message or tap. Raises `SettingError`, and then changes nothing.
    """
    texts = {keys.of_project(project, name): keys.as_text(value) for name, value in values.items()}
    for override in [_validated(app, key, text) for key, text in texts.items()]:
        await Overrides(tx).put(override)
    await apply(app, tx)


async def set_by_proposal(
    app: AppContext, tx: Transaction, key: str, text: str, proposal: int
) -> None:
    await put(app, tx, replace(_over_file(app, key, text), proposal=proposal))


async def put(app: AppContext, tx: Transaction, override: Override) -> None:
    await Overrides(tx).put(override)
    await apply(app, tx)


async def find(tx: Transaction, key: str) -> Override | None:
    return await Overrides(tx).find(key)


async def current(tx: Transaction) -> tuple[Override, ...]:
    return tuple(await Overrides(tx).all())


async def remove(app: AppContext, tx: Transaction, key: str) -> None:
    """Go back to the config's value, and tell nobody."""
    await Overrides(tx).delete(key)
    await apply(app, tx)


async def drop(app: AppContext, tx: Transaction, override: Override, place: int) -> None:
    """End an override at the user's request."""
    await _end(app, tx, override)
    value = keys.value_of(app.configured, override.id)
    await tx.outbox.add(place, OverrideEnded("dropped", override.id, value))
    await apply(app, tx)


async def apply(app: AppContext, tx: Transaction) -> None:
    """Rebuild `app.settings`. An override ends if the file has changed its key or rules it out."""
    settings = app.configured
    _mask_secrets_in_commands(app)
    for override in await Overrides(tx).all():
        key, configured = override.id, ""
        try:
            configured = keys.value_of(app.configured, key)
            is_added = keys.is_set(app.configured, key) and not override.was_in_file
            if configured == override.configured and not is_added:
                settings = keys.with_value(settings, key, override.value)
                continue
            notice = OverrideEnded("edited", key, configured)
        except SettingError as error:
            log.info("the override of %s has ended: %s", key, error)
            notice = OverrideEnded("invalid", key, configured, str(error))
        await _end(app, tx, override)
        if place := await channel_for_news(settings, tx, keys.project_in(key)):
            await tx.outbox.add(place, notice)
    tx.on_rollback.append(partial(setattr, app, "settings", app.settings))
    app.settings = settings


def _mask_secrets_in_commands(app: AppContext) -> None:
    """The file's commands may hold a password, and they are shown in `!config` and on cards."""
    for one in app.configured.projects.values():
        commands = one.setup, one.dev, one.load_check, one.smoke_check, one.deploy, one.health_check
        app.mask.add(secret for command in commands for secret in secrets_in(command))


def _validated(app: AppContext, key: str, text: str) -> Override:
    if len(text) > LONGEST_VALUE:
        raise SettingError(f"write {LONGEST_VALUE} characters at most")
    if "\0" in text:
        raise SettingError("remove the NUL character")
    if app.mask(text) != text:
        raise SettingError("keep the secret in an environment variable or an env file")
    text = keys.value_of(keys.with_value(app.settings, key, text), key)
    # An empty mode would follow `claude.permission_mode`, which may be the unrestricted one.
    if key.endswith(".permission_mode") and text in ("", Mode.UNRESTRICTED):
        raise SettingError("only the config file can turn permissions off")
    return _over_file(app, key, text)


def _over_file(app: AppContext, key: str, text: str) -> Override:
    file = app.configured
    return Override(key, text, keys.value_of(file, key), was_in_file=keys.is_set(file, key))


async def _end(app: AppContext, tx: Transaction, override: Override) -> None:
    await Overrides(tx).delete(override.id)
    if override.proposal:
        for listener in app.override_listeners:
            await listener(tx, override.proposal)
