"""Reports an MCP server that fails to start, and not again until it has worked in between."""

from __future__ import annotations

from relay.runs import McpServersChecked
from router.model.notices import McpServersFailed
from router.store.database import Transaction


async def report(tx: Transaction, project: str, place: int, checked: McpServersChecked) -> None:
    changed = []
    for name in (*checked.failed, *checked.connected):
        mark, has_failed = f"mcp_failed:{project}:{name}", name in checked.failed
        if bool(await tx.marks.get(mark)) != has_failed:
            await tx.marks.set(mark, int(has_failed))
            changed.append(name)
    if names := tuple(name for name in changed if name in checked.failed):
        await tx.outbox.add(place, McpServersFailed(names))
