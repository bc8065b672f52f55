"""A repository on Gitea."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import anyio
from pydantic import BaseModel, Field

from relay.forges.base import (
    CheckState,
    CommitCheck,
    ForgeRefusal,
    ForgeRefusedError,
    MergeMethod,
    PullComment,
)
from relay.forges.client import ForgeClient, ForgeSite
from relay.forges.rest import CommentBody, PullBody, RestForge

T = TypeVar("T")
PAGE = 50
MERGE_TRIES, MERGE_PAUSE = 10, 1.0  # seconds; it refuses a merge while it looks for conflicts
_STATES = {
    "pending": CheckState.PENDING,
    **dict.fromkeys(("success", "warning", "skipped"), CheckState.PASSED),
}  # any other is a failure


class _GiteaRepository(BaseModel):
    default_merge_style: str = "merge"
    allow_merge_commits: bool = False
    allow_squash_merge: bool = False
    allow_rebase: bool = False
    allow_rebase_explicit: bool = False
    allow_fast_forward_only_merge: bool = False

    def styles(self) -> dict[MergeMethod, str]:
        """Gitea's name for each allowed method, with the repository's default first."""
        offered = [
            (self.allow_merge_commits, MergeMethod.MERGE, "merge"),
            (self.allow_squash_merge, MergeMethod.SQUASH, "squash"),
            (self.allow_rebase, MergeMethod.REBASE, "rebase"),
            (self.allow_rebase_explicit, MergeMethod.MERGE, "rebase-merge"),
            (self.allow_fast_forward_only_merge, MergeMethod.REBASE, "fast-forward-only"),
        ]
        styles: dict[MergeMethod, str] = {}
        for is_on, method, style in sorted(offered, key=lambda o: o[2] != self.default_merge_style):
            if is_on:
                styles.setdefault(method, style)
        return styles


class _GiteaStatus(BaseModel):
    context: str
    status: str
    target_url: str = ""
    description: str = ""


class _GiteaStatuses(BaseModel):
    statuses: list[_GiteaStatus] | None

    def __bool__(self) -> bool:
        return bool(self.statuses)


class _LineComment(CommentBody):
    line: int | None = Field(default=None, alias="position")


class _ActionsItem(BaseModel):
    id: int
    html_url: str


class _ActionsPage(BaseModel):
    workflow_runs: list[_ActionsItem] = []
    jobs: list[_ActionsItem] = []

    def __bool__(self) -> bool:
        return bool(self.workflow_runs or self.jobs)


class Gitea(RestForge):
    @staticmethod
    def connect(site: ForgeSite) -> ForgeClient:
        return ForgeClient(site, f"{site.url}/api/v1", {"Accept": "application/json"})

    async def merge_methods(self, base: str = "") -> tuple[MergeMethod, ...]:
        return tuple((await self._client.get(_GiteaRepository, self._repo)).styles())

    async def checks(self, commit: str) -> tuple[CommitCheck, ...]:
        checks = [
            CommitCheck(s.context, _state(s), self._link(s.target_url), s.description)
            async for page in self._pages(_GiteaStatuses, f"commits/{commit}/status")
            for s in page.statuses or ()
        ]
        if any(c.state is CheckState.FAILED and "/actions/runs/" in c.url for c in checks):
            jobs = await self._jobs(commit)
            checks = [replace(check, job=jobs.get(_job_page(check.url))) for check in checks]
        return tuple(sorted(checks, key=lambda check: check.name))

    async def comments(self, number: int) -> tuple[PullComment, ...]:
        path = f"pulls/{number}/reviews"
        reviews = [body async for page in self._pages(list[CommentBody], path) for body in page]
        lines: list[_LineComment] = []
        for review in reviews:
            if review.comments_count and review.state != "PENDING":
                of_review = f"{self._repo}/{path}/{review.id}/comments"
                lines += await self._client.get(list[_LineComment], of_review)
        plain = await self._client.get(list[CommentBody], f"{self._repo}/issues/{number}/comments")
        return self._comments(comment=plain, review=reviews, line=lines)

    async def _jobs(self, commit: str) -> dict[str, int]:
        """The ids of Gitea Actions' jobs by their pages, which is all that a status names."""
        jobs: dict[str, int] = {}
        with suppress(ForgeRefusedError):  # only a repository's owner may list them
            async for runs in self._pages(_ActionsPage, "actions/runs", head_sha=commit):
                for run in runs.workflow_runs:
                    async for page in self._pages(_ActionsPage, f"actions/runs/{run.id}/jobs"):
                        jobs |= {_job_page(job.html_url): job.id for job in page.jobs}
        return jobs

    async def _open_from(self, branch: str, base: str) -> PullBody | None:
        pages = self._pages(list[PullBody], "pulls", state="open", base_branch=base)
        return _newest([pull async for page in pages for pull in page], branch, base)

    async def _ended_from(self, branch: str, base: str) -> PullBody | None:
        # There is no filter by branch, so only those that changed last are looked at.
        query = {"state": "closed", "base_branch": base, "sort": "recentupdate", "limit": str(PAGE)}
        ended = await self._client.get(list[PullBody], f"{self._repo}/pulls", query)
        return _newest(ended, branch, base)

    async def _request_merge(self, number: int, commit: str, method: MergeMethod) -> None:
        styles = (await self._client.get(_GiteaRepository, self._repo)).styles()
        fields = {"Do": styles.get(method, method.value), "head_commit_id": commit}
        for tries_left in reversed(range(MERGE_TRIES)):
            try:
                await self._client.send("POST", f"{self._repo}/pulls/{number}/merge", fields)
                return
            except ForgeRefusedError as refused:
                if "head out of date" in str(refused):
                    raise ForgeRefusedError(ForgeRefusal.HEAD_MOVED, str(refused)) from None
                if not (tries_left and "try again later" in str(refused)):
                    raise
            await anyio.sleep(MERGE_PAUSE)

    def _pages(self, shape: type[T], path: str, **query: str) -> AsyncIterator[T]:
        # Only some of Gitea's lists say whether they continue. An empty page is false.
        return self._client.pages(shape, f"{self._repo}/{path}", {"limit": PAGE, **query}, bool)


def _state(status: _GiteaStatus) -> CheckState:
    if status.description == "Has been cancelled":  # Gitea Actions reports that as a failure
        return CheckState.CANCELLED
    return _STATES.get(status.status, CheckState.FAILED)


def _job_page(url: str) -> str:
    return url.partition("/actions/runs/")[2]


def _newest(pulls: list[PullBody], branch: str, base: str) -> PullBody | None:
    # The label keeps the branch's name after it is deleted. A fork's branch may have the same.
    ours = (
        pull
        for pull in pulls
        if (pull.head.label, pull.base.ref, pull.head.repo_id) == (branch, base, pull.base.repo_id)
    )
    return max(ours, key=lambda pull: pull.number, default=None)
