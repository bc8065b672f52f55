"""Offers the settings that a project's manifests suggest, and applies them once accepted."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any, Literal

from relay.host import HostError
from relay.manifests.proposal import SuggestedSettings, makes_venv
from router.commands.ready.notices import NothingToOffer, OfferNote, SettingsOffered
from router.commands.ready.store import SettingsOffer, SettingsOffers
from router.configuration import overrides
from router.configuration.keys import SettingError
from router.model.messages import Press
from router.model.notices import Notice, SimpleReply
from router.model.records import Lane
from router.model.settings import ProjectSettings
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.signals import KeyedWorkerPool

log = logging.getLogger(__name__)

_NOTHING = SuggestedSettings()


async def suggest(
    app: AppContext, project: str, path: str, *, wait: bool = False
) -> SuggestedSettings:
    """What the manifests suggest for the keys that the user has not set."""
    host = app.host_of(project, wait=wait)
    try:
        found = await host.suggest_settings(path, app.settings.project(project).base)
    except HostError as error:
        log.warning("the manifests of %s were not read: %s", project, error)
        return _NOTHING
    settings = app.settings.project(project)
    unwanted: dict[str, Any] = {
        key: getattr(_NOTHING, key)
        for key, value in found.values.items()
        if not _is_wanted(settings, found, key) or app.mask(value) != value
    }
    return replace(found, **unwanted)


def _is_wanted(settings: ProjectSettings, found: SuggestedSettings, key: str) -> bool:
    """Whether the user has left this key unset, and its value would work with their `setup`."""
    if key in settings.model_fields_set or not (settings.worktree or key == "dev"):
        return False
    setup = settings.setup if "setup" in settings.model_fields_set else found.setup
    return (settings.worktree and makes_venv(setup)) or ".venv/bin" not in getattr(found, key)


async def show(tx: Transaction, offer: SettingsOffer, suggested: SuggestedSettings) -> None:
    """Post the card, if there is anything to propose. Earlier cards that differ become stale."""
    for earlier in await SettingsOffers(tx).open(offer.project):
        if (earlier.path, earlier.suggested.values) != (offer.path, suggested.values):
            await _close(tx, earlier, "stale")
    state: Literal["open", "empty"] = "open" if suggested.values else "empty"
    offer = await SettingsOffers(tx).put(replace(offer, state=state, suggested=suggested))
    if suggested.values:
        card = SettingsOffered(offer.id, offer.project, suggested)
        await tx.outbox.add(offer.place, card, edit_key=_edit_key(offer))


async def show_at_binding(
    tx: Transaction, offer: SettingsOffer, suggested: SuggestedSettings
) -> None:
    """Post the card, or else say what has kept the router from proposing anything."""
    await show(tx, offer, suggested)
    if not suggested.values and (suggested.missing or suggested.unreadable):
        await tx.outbox.add(offer.place, NothingToOffer(suggested.missing, suggested.unreadable))


async def offer_settings(tx: Transaction, lane: Lane, place: int) -> None:
    """Have the manifests read again, and the card shown if they suggest a check for a gate."""
    offer = SettingsOffer(lane.project, lane.workspace.project, place, "for_gate")
    await SettingsOffers(tx).put(offer)


async def serve(app: AppContext) -> None:
    """Show the cards that are due, and one for each bound project that has never had one."""

    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return await SettingsOffers(tx).due()

    async def work(offer_id: int) -> None:
        async with app.store.transaction() as tx:
            offer = await SettingsOffers(tx).get(offer_id)
        suggested = await suggest(app, offer.project, offer.path, wait=True)
        async with app.store.transaction() as tx:
            if offer.state == "due" or suggested.load_check or suggested.smoke_check:
                await show(tx, offer, suggested)
            else:
                await SettingsOffers(tx).update(offer, state="empty")

    async with app.store.transaction() as tx:
        for binding in await tx.bindings.all():
            if not await SettingsOffers(tx).has_any(binding.project):
                await SettingsOffers(tx).put(
                    SettingsOffer(binding.project, binding.path, binding.id)
                )
    await KeyedWorkerPool(app.store.changed, due, work).serve()


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        offer = await SettingsOffers(tx).find(press.action.ref)
        if offer is None or offer.state == "accepted":
            return SimpleReply("answered_already" if offer else "too_late")
        await accept(app, tx, offer, press.place)  # the card itself then says that it is in force
    return None


async def accept(app: AppContext, tx: Transaction, offer: SettingsOffer, place: int) -> bool:
    """Apply exactly what the card shows. If that no longer fits, offer anew and return False."""
    is_applied = offer.state == "open" and await _apply(app, tx, offer)
    for card in await SettingsOffers(tx).open(offer.project) if offer.state == "open" else ():
        await _close(tx, card, "accepted" if is_applied else "stale")
    if not is_applied:
        await tx.outbox.add(place, OfferNote("stale"))
    if offer.state == "open" and not is_applied:
        await SettingsOffers(tx).put(SettingsOffer(offer.project, offer.path, place))
    return is_applied


async def _apply(app: AppContext, tx: Transaction, offer: SettingsOffer) -> bool:
    settings, values = app.settings.project(offer.project), offer.suggested.values
    if not all(_is_wanted(settings, offer.suggested, key) for key in values):
        return False
    try:
        await overrides.set_for_project(app, tx, offer.project, values)
    except SettingError:
        return False
    return True


async def _close(
    tx: Transaction, offer: SettingsOffer, state: Literal["accepted", "stale"]
) -> None:
    await SettingsOffers(tx).update(offer, state=state)
    card = SettingsOffered(offer.id, offer.project, offer.suggested, state)
    await tx.outbox.revise(_edit_key(offer), card)


def _edit_key(offer: SettingsOffer) -> str:
    return f"settings:{offer.id}"
