"""The table of settings that differ from the config file."""

from __future__ import annotations

from dataclasses import dataclass

from router.store.table import Table


@dataclass(frozen=True)
class Override:
    """A value that takes the place of the config's. Values are text, as `keys.value_of` gives."""

    id: str  # the key, such as `claude.max_parallel` or `projects.shop.setup`
    value: str
    configured: str  # what the config said when the override was made
    proposal: int | None = None  # None if the user made it in the chat
    was_in_file: bool = True  # false if `configured` was only the default


class Overrides(Table[Override]):
    name, record = "overrides", Override

    async def all(self) -> list[Override]:
        return await self._all("ORDER BY id")
