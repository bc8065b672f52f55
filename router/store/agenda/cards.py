"""The messages whose buttons wait for the user, where no other record shows that they do."""

from __future__ import annotations

from dataclasses import dataclass

from router.store.table import Table


@dataclass(frozen=True)
class OpenCard:
    id: str
    kind: str  # a key under `word` in the catalogue
    lane: int
    place: int
    since: float
    text: str = ""
    outlasts_merge: bool = False  # it still matters once the iteration is merged


class OpenCards(Table[OpenCard]):
    """Put a card in the transaction that posts it, and delete it when it is answered."""

    name, record = "open_cards", OpenCard
