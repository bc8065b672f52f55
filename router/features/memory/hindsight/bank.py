"""Calls one project's memory bank on a Hindsight server, and maps its facts to our record ids."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import anyio

from router.features.memory.backend import BackendDownError
from router.features.memory.embedded import cited
from router.features.memory.hindsight.client import BankWriter, missing_ok
from router.features.memory.store import Budget, Directive, MentalModel

OUR_PREFIX = "hermes-"  # what was put into a bank by hand is left alone
MODEL_TOKENS, POLL = 900, 0.5
FACTS = ["world", "experience"]  # or a model call goes on searching observations, which are off


@dataclass(frozen=True)
class BankReply:
    text: str
    records: tuple[int, ...]


@dataclass(frozen=True)
class Bank:
    client: BankWriter
    mask: Callable[[str], str]

    async def recall(self, question: str, budget: Budget) -> tuple[int, ...]:
        with missing_ok():  # a project with no records has no bank
            found = await self.client.recall(self.mask(question), budget=budget)
            return _records(fact.context for fact in found)
        return ()

    async def reflect(self, query: str, budget: Budget, models: Sequence[MentalModel]) -> BankReply:
        """Ask the server, showing it only `models`."""
        shown = {_name(model): model for model in models}
        reply = await self.client.reflect(
            self.mask(query),
            budget=budget,  # the default is low
            fact_types=FACTS,
            exclude_mental_models=not shown,
            exclude_mental_model_ids=sorted(await self._models() - shown.keys()),
        )
        used = (shown[model.id].text for model in reply.models if model.id in shown)
        sources = [*(fact.context for fact in reply.facts), *used]
        return BankReply(reply.text, _records(sources))

    async def set_directives(self, directives: Sequence[Directive]) -> None:
        """Sync the active directives. They have no tags, which would hide them."""
        wanted = {_name(directive): directive for directive in directives if directive.active}
        for there in await self.client.directives():
            if there.name.startswith(OUR_PREFIX) and not wanted.pop(there.name, None):
                await self.client.delete_directive(there.id)
        for name, new in wanted.items():
            await self.client.add_directive(name, self.mask(new.text), new.priority)

    async def set_models(self, kept: Sequence[MentalModel], needed: Sequence[MentalModel]) -> None:
        """Delete the server's mental models that are not in `kept`, and write any `needed`."""
        there = await self._models()
        for name in there - set(map(_name, kept)):
            await self.client.delete_model(name)
        for model in needed:
            if _name(model) not in there:
                await self.write(model)

    async def write(self, model: MentalModel) -> BankReply:
        name, query = _name(model), self.mask(model.query)
        if name in await self._models():
            begun = await self.client.refresh_model(name)
        else:
            # Written from other models, it would take on their topics.
            trigger = {"exclude_mental_models": True, "budget": "high", "fact_types": FACTS}
            begun = await self.client.add_model(
                query, max_tokens=MODEL_TOKENS, trigger=trigger, id=name
            )
        await self._wait_for(begun.operation_id)
        written = await self.client.model(name)
        facts = written.reflect_response.based_on.values() if written.reflect_response else ()
        return BankReply(written.content or "", _records(f.context for some in facts for f in some))

    async def forget(self, model: MentalModel) -> None:
        await self.client.delete_model(_name(model))

    async def _models(self) -> set[str]:
        listed = await self.client.models()
        return {model.id for model in listed if model.id.startswith(OUR_PREFIX)}

    async def _wait_for(self, operation: str) -> None:
        while True:
            state = await self.client.operation(operation)
            if state.status == "completed":
                return
            # The server's own retries are minutes apart.
            if state.status not in ("pending", "processing") or state.retry_count:
                raise BackendDownError("no_summary")
            await anyio.sleep(POLL)


def _name(kept: Directive | MentalModel) -> str:
    return f"{OUR_PREFIX}{kept.id}"


def _records(texts: Iterable[str | None]) -> tuple[int, ...]:
    return cited(" ".join(filter(None, texts)))
