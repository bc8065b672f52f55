"""Calls one project's memory bank on a Hindsight server, and maps its facts to our record ids."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import anyio
from hindsight_client import Hindsight as Client
from pydantic import BaseModel

from router.features.memory.backend import BackendDownError, Weekly
from router.features.memory.embedded import cited
from router.features.memory.store import Budget, Directive, MentalModel

OUR_PREFIX = "hermes-"  # what was put into a bank by hand is left alone
MAX_QUERY = 500  # bytes; recall refuses a query of over 500 tokens
MODEL_TOKENS, POLL = 900, 0.5
FACTS = ["world", "experience"]  # or a model call goes on searching observations, which are off


class _Fact(BaseModel):
    context: str | None = None


class _Refresh(BaseModel):
    based_on: dict[str, list[_Fact]] = {}


@dataclass(frozen=True)
class BankReply:
    text: str
    records: tuple[int, ...]
    sections: object = None  # the server does not check them against the schema


@dataclass(frozen=True)
class Bank:
    client: Client
    id: str
    mask: Callable[[str], str]

    async def recall(self, question: str, budget: Budget, days: list[str]) -> tuple[int, ...]:
        found = await self.client.arecall(
            self.id,
            self.mask(question).encode()[:MAX_QUERY].decode(errors="ignore"),
            budget=budget,
            tags=days or None,
            tags_match="any_strict",
        )
        return _records(fact.context for fact in found.results)

    async def reflect(
        self, query: str, budget: Budget, days: list[str], models: Sequence[MentalModel]
    ) -> BankReply:
        """Ask the server, showing it only `models`. With `days`, the answer is in sections."""
        shown = {_name(model): model for model in models}
        reply = await self.client.areflect(
            self.id,
            self.mask(query),
            budget=budget,  # the default is low
            response_schema=Weekly.model_json_schema() if days else None,
            tags=days or None,
            tags_match="any_strict",
            fact_types=FACTS,
            include_facts=True,
            apply_all_directives=True,  # or tags would hide some
            exclude_mental_models=not shown,
            exclude_mental_model_ids=sorted(await self._models() - shown.keys()),
        )
        facts = (reply.based_on and reply.based_on.memories) or []
        used = (reply.based_on and reply.based_on.mental_models) or []
        sources = [*(f.context for f in facts), *(shown[m.id].text for m in used if m.id in shown)]
        return BankReply(reply.text, _records(sources), reply.structured_output)

    async def set_directives(self, directives: Sequence[Directive]) -> None:
        """Sync the active directives. An inactive one is deleted: the server would not list it."""
        wanted = {_name(directive): directive for directive in directives if directive.active}
        for there in (await self.client.alist_directives(self.id)).items:
            if there.name.startswith(OUR_PREFIX) and not wanted.pop(there.name, None):
                await self.client.adelete_directive(self.id, there.id)
        for name, new in wanted.items():
            await self.client.acreate_directive(self.id, name, self.mask(new.text), new.priority)

    async def set_models(self, kept: Sequence[MentalModel], needed: Sequence[MentalModel]) -> None:
        """Delete the server's mental models that are not in `kept`, and write any `needed`."""
        there = await self._models()
        for name in there - set(map(_name, kept)):
            await self.client.adelete_mental_model(self.id, name)
        for model in needed:
            if _name(model) not in there:
                await self.write(model)

    async def write(self, model: MentalModel) -> BankReply:
        name, query = _name(model), self.mask(model.query)
        if name in await self._models():
            begun = await self.client.arefresh_mental_model(self.id, name)
        else:
            # Written from other models, it would take on their topics.
            trigger = {"exclude_mental_models": True, "budget": "high", "fact_types": FACTS}
            begun = await self.client.acreate_mental_model(
                self.id, query, query, max_tokens=MODEL_TOKENS, trigger=trigger, id=name
            )
        await self._wait_for(begun.operation_id)
        written = await self.client.aget_mental_model(self.id, name, detail="full")
        facts = _Refresh.model_validate(written.reflect_response or {}).based_on.values()
        return BankReply(written.content or "", _records(f.context for some in facts for f in some))

    async def forget(self, model: MentalModel) -> None:
        await self.client.adelete_mental_model(self.id, _name(model))

    async def _models(self) -> set[str]:
        listed = await self.client.alist_mental_models(self.id)
        return {model.id for model in listed.items if model.id.startswith(OUR_PREFIX)}

    async def _wait_for(self, operation: str) -> None:
        while True:
            state = await self.client.operations.get_operation_status(self.id, operation)
            if state.status == "completed":
                return
            # The server's own retries are minutes apart.
            if state.status not in ("pending", "processing") or state.retry_count:
                raise BackendDownError("it could not write a mental model")
            await anyio.sleep(POLL)


def _name(kept: Directive | MentalModel) -> str:
    return f"{OUR_PREFIX}{kept.id}"


def _records(texts: Iterable[str | None]) -> tuple[int, ...]:
    return cited(" ".join(filter(None, texts)))
