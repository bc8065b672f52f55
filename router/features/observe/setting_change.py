"""The proposal action that changes a setting, through an override."""

from __future__ import annotations

import json

from router.api import (
    AppContext,
    Override,
    SettingError,
    Settings,
    Transaction,
    keys,
    overrides,
    stored,
)
from router.features.gates.changes import Check
from router.features.proposals.proposal import Proposal


def is_valid(settings: Settings, key: str, value: str) -> bool:
    try:
        keys.with_value(settings, key, value)
    except SettingError:
        return False
    return True


class SettingChange:
    """Changes the setting `key` from `old` to `new`."""

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        async with app.store.transaction() as tx:
            before = await overrides.find(tx, proposal.change["key"])
        return json.dumps(stored.dump(before)) if before else ""

    async def applies(self, app: AppContext, tx: Transaction, proposal: Proposal) -> bool:
        key, old, new = (proposal.change[name] for name in ("key", "old", "new"))
        return keys.value_of(app.settings, key) == old and is_valid(app.settings, key, new)

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check:
        return Check("unverified")

    async def apply(self, app: AppContext, proposal: Proposal) -> bool:
        key, value = proposal.change["key"], proposal.change["new"]
        async with app.store.transaction() as tx:
            await overrides.set_by_proposal(app, tx, key, value, proposal.id)
        return True

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        async with app.store.transaction() as tx:
            current = await overrides.find(tx, proposal.change["key"])
            if not (current and current.proposal == proposal.id):
                return
            if snapshot:
                await overrides.put(app, tx, Override(**json.loads(snapshot)))
            else:
                await overrides.remove(app, tx, current.id)
