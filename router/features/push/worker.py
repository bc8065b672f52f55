"""Lists and sends the pushes that were asked for. Either step is safe to repeat after a crash."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeVar

from relay.forges.base import ForgeError
from relay.repo import GitRepo, Outgoing, Push, PushRefusal, RemoteLogin, SecretPlace
from router.api import AppContext, KeyedWorkerPool, Lane, Transaction, events, learn_secrets
from router.features.gates.changes import finding_for
from router.features.push import steps
from router.features.push.notices import PushListed, PushNote, PushRefused
from router.features.push.store import PushRequest, PushRequests

T = TypeVar("T")


async def serve(app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return [request.id for request in await PushRequests(tx).running()]

    async def work(request_id: int) -> None:
        async with app.store.transaction() as tx:
            request = await PushRequests(tx).find(request_id)
            if not (request and request.is_running):
                return
            attempt = _PushAttempt(app, await tx.lanes.get(request.lane), request)
        await app.store.changed.unless(attempt.is_outdated, attempt.run())

    await KeyedWorkerPool(app.store.changed, due, work).serve()


@dataclass
class _PushAttempt:
    app: AppContext
    lane: Lane
    request: PushRequest
    token_env: str = ""  # set once git's own login has been refused by a known forge

    @property
    def _repo(self) -> GitRepo:
        return self.app.host_of(self.lane.project).repo

    @property
    def _path(self) -> str:
        return self.lane.workspace.project

    async def is_outdated(self) -> bool:
        async with self.app.store.transaction() as tx:
            return not await PushRequests(tx).is_current(self.request)

    async def run(self) -> None:
        try:
            await learn_secrets(self.app, self.lane.project, self.lane.workspace)
            if self.request.state == "sending" and self.request.outgoing:
                await self._send(self.request.outgoing)
            else:
                await self._list()
        except Exception as error:  # noqa: BLE001
            await self._refuse(PushRefusal("unreachable", finding_for(error).detail))

    async def _list(self) -> None:
        if not (push := await self._repo.push_of(self._path, self.request.base)):
            await self._refuse(PushRefusal("no_remote"))
            return
        if self.request.to_new_branch:
            push = replace(push, branch=f"{push.branch}-{push.commit[:7]}", base=push.branch)
        await self._offer(await self._outgoing(push))

    async def _send(self, shown: Outgoing) -> None:
        """Push what was shown, unless that is no longer what the push would publish."""
        found = await self._outgoing(shown.push)
        if isinstance(found, PushRefusal):
            await self._refuse(found)
        elif found.is_published:  # perhaps by this very push, before a crash
            await self._end_as_pushed(shown)
        elif not await self._repo.still_has(self._path, self.request.base, shown.push.commit):
            await self._list()
        elif self.app.mask(found) != shown:
            await self._offer(found)
        elif refusal := await self._push(found):
            await self._refuse(refusal)
        else:
            await self._end_as_pushed(shown)

    async def _outgoing(self, push: Push) -> Outgoing | PushRefusal:
        ask = partial(self._repo.outgoing, self._path, push, self.app.mask.known)
        return await self._with_token_if_refused(await ask(), push, ask)

    async def _push(self, outgoing: Outgoing) -> PushRefusal | None:
        refusal = await self._repo.push(self._path, outgoing)
        # The hook runs before the login is tried, so it has passed if there is a second try.
        again = partial(self._repo.push, self._path, replace(outgoing, skips_hook=True))
        return await self._with_token_if_refused(refusal, outgoing.push, again)

    async def _with_token_if_refused(
        self, result: T, push: Push, again: Callable[[RemoteLogin], Awaitable[T]]
    ) -> T:
        """As for a fetch, the user's own git login comes first, and then the forge's token."""
        is_refused = isinstance(result, PushRefusal) and result.why == "login"
        if is_refused and push.url.startswith("http") and (forge := self.app.forges.find(push.url)):
            self.token_env = forge.token_env
            with suppress(ForgeError):  # there is no token either
                return await again(RemoteLogin(forge.url, await forge.token()))
        return result

    async def _offer(self, found: Outgoing | PushRefusal) -> None:
        if isinstance(found, PushRefusal):
            await self._refuse(found)
            return
        found, request = self.app.mask(found), self.request
        if found.secrets:
            await self._refuse(PushRefusal("secret"), found.secrets)
            return
        async with self.app.store.transaction() as tx:
            if not await PushRequests(tx).is_current(request):
                return
            if not found.count:
                await steps.end(tx, request, PushNote("nothing_new", request.base), quietly=False)
                return
            why: Literal["changed", "offered"]
            why = "changed" if request.state == "sending" else "offered"
            request = await steps.move(tx, request, "offered", outgoing=found)
            await steps.post(tx, request, PushListed(why, request.id, request.serial, found))

    async def _refuse(self, refusal: PushRefusal, secrets: tuple[SecretPlace, ...] = ()) -> None:
        refusal = self.app.mask(refusal)
        async with self.app.store.transaction() as tx:
            if not await PushRequests(tx).is_current(self.request):
                return
            request = await steps.move(tx, self.request, "refused", refusal=refusal)
            await self._record(tx, events.PushEnded(refusal.detail, request.base, 0, refusal.why))
            notice = PushRefused(
                refusal.why,
                request.id,
                request.serial,
                request.base,
                detail=refusal.detail,
                secrets=secrets,
                token_env=self.token_env,
            )
            if notice.actions:
                await steps.post(tx, request, notice)
            else:
                await steps.end(tx, request, notice, quietly=False)

    async def _end_as_pushed(self, shown: Outgoing) -> None:
        notice = PushListed("pushed", self.request.id, self.request.serial, shown)
        async with self.app.store.transaction() as tx:
            await steps.end(tx, self.request, notice, quietly=False)
            await self._record(tx, events.PushEnded("", shown.push.branch, shown.count))

    async def _record(self, tx: Transaction, event: events.PushEnded) -> None:
        await tx.events.add(event, await tx.lanes.get(self.request.lane))
