"""The part of the `Forge` protocol for which GitHub's and Gitea's APIs agree."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from urllib.parse import urljoin

from pydantic import BaseModel

from relay.forges.base import (
    MAX_LOG,
    MAX_TEXT,
    MAX_TITLE,
    CommitCheck,
    ForgeRefusal,
    ForgeRefusedError,
    MergeMethod,
    PullComment,
    PullRequest,
    PullState,
)
from relay.forges.client import ForgeClient
from relay.masking import head, tail

_LOG_END = 1024 * 1024  # bytes in which the failure is looked for
_LOG_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]|\r", re.M)
_THROUGH_LAST_ERROR = re.compile(r".*^##\[error\][^\n]*", re.M | re.S)


class BranchBody(BaseModel):
    ref: str
    sha: str
    label: str | None = None
    repo_id: int | None = None  # only Gitea's


class PullBody(BaseModel):
    number: int
    html_url: str
    state: str
    head: BranchBody
    base: BranchBody
    body: str | None = None
    draft: bool = False
    mergeable: bool | None = None
    merged_at: str | None = None
    merge_commit_sha: str | None = None  # on GitHub, a trial merge for as long as it is open


class AuthorBody(BaseModel):
    id: int
    login: str
    type: str = "User"


class CommentBody(BaseModel):
    """A comment, a review or a comment on a line."""

    id: int
    user: AuthorBody | None = None
    body: str | None = None
    html_url: str = ""
    created_at: datetime | None = None
    submitted_at: datetime | None = None
    state: str = ""
    path: str = ""
    line: int | None = None
    comments_count: int = 0


class RestForge(ABC):
    def __init__(self, client: ForgeClient, owner: str, name: str) -> None:
        self._client, self._owner = client, owner
        self._repo = f"repos/{owner}/{name}"

    @property
    def poll(self) -> float:
        return self._client.site.poll

    @property
    def url(self) -> str:
        return self._client.site.url

    @property
    def token_env(self) -> str:
        return self._client.site.tokens.variable

    async def token(self) -> str:
        return await self._client.site.tokens.get()

    @abstractmethod
    async def _open_from(self, branch: str, base: str) -> PullBody | None: ...

    @abstractmethod
    async def _ended_from(self, branch: str, base: str) -> PullBody | None: ...

    @abstractmethod
    async def _request_merge(self, number: int, commit: str, method: MergeMethod) -> None: ...

    async def find_pull(self, branch: str, base: str) -> PullRequest | None:
        found = await self._open_from(branch, base) or await self._ended_from(branch, base)
        return await self.pull(found.number) if found else None

    async def open_pull(self, branch: str, base: str, title: str, text: str) -> PullRequest:
        fields = {"head": branch, "base": base, "title": title[:MAX_TITLE], "body": _cut(text)}
        try:
            reply = await self._client.send("POST", f"{self._repo}/pulls", fields)
        except ForgeRefusedError as refused:
            may_exist = refused.reason in (ForgeRefusal.CONFLICT, ForgeRefusal.INVALID)
            if may_exist and (found := await self._open_from(branch, base)):
                return await self.pull(found.number)
            raise
        return self._pull_request(self._client.parse(PullBody, reply))

    async def pull(self, number: int) -> PullRequest:
        return self._pull_request(await self._client.get(PullBody, f"{self._repo}/pulls/{number}"))

    async def edit_pull(self, number: int, text: str) -> None:
        await self._client.send("PATCH", f"{self._repo}/pulls/{number}", {"body": _cut(text)})

    async def close_pull(self, number: int) -> None:
        if (await self.pull(number)).state is PullState.OPEN:
            await self._client.send("PATCH", f"{self._repo}/pulls/{number}", {"state": "closed"})

    async def merge(self, number: int, commit: str, method: MergeMethod) -> PullRequest:
        if not commit:  # a forge would take that for "whatever the head is"
            raise ValueError("a merge must name its commit")
        try:
            await self._request_merge(number, commit, method)
        except ForgeRefusedError as refused:
            # One status covers several causes, and the pull request's state tells them apart.
            if refused.reason is ForgeRefusal.BAD_TOKEN:
                raise
            if (pull := await self.pull(number)).state is PullState.MERGED:
                return pull
            raise ForgeRefusedError(_why_unmerged(pull, commit, refused), str(refused)) from None
        return await self.pull(number)

    async def log(self, check: CommitCheck) -> str:
        content = b""
        if check.job is not None:
            try:
                content = await self._client.download(f"{self._repo}/actions/jobs/{check.job}/logs")
            except ForgeRefusedError as refused:  # logs expire, and need a permission of their own
                if refused.reason is ForgeRefusal.BAD_TOKEN:
                    raise
        return _log_end(content) or tail(check.summary, MAX_LOG)

    def _pull_request(self, body: PullBody) -> PullRequest:
        state = PullState.OPEN if body.state == "open" else PullState.CLOSED
        return PullRequest(
            body.number,
            self._link(body.html_url),
            PullState.MERGED if body.merged_at else state,
            body.head.sha,
            body.base.ref,
            merge_commit=(body.merge_commit_sha or "") if body.merged_at else "",
            # Gitea calls every draft unmergeable.
            has_conflicts=state is PullState.OPEN and body.mergeable is False and not body.draft,
            text=body.body or "",
        )

    def _comments(self, **by_kind: Iterable[CommentBody]) -> tuple[PullComment, ...]:
        """People's published comments, oldest first. Ids are unique only within a kind."""
        dated = []
        for kind, bodies in by_kind.items():
            for body in bodies:
                written = body.submitted_at or body.created_at
                is_bot = body.user and (body.user.type == "Bot" or body.user.id < -1)
                comment = PullComment(
                    f"{kind}-{body.id}",
                    body.user.login if body.user else "ghost",
                    _cut((body.body or "").strip()),
                    self._link(body.html_url),
                    body.path,
                    body.line or None,
                    requests_changes=body.state in ("CHANGES_REQUESTED", "REQUEST_CHANGES"),
                )
                is_published = body.state != "PENDING" and (
                    comment.text or comment.requests_changes
                )
                if written and is_published and not is_bot:
                    dated.append((written, comment))
        return tuple(comment for _, comment in sorted(dated, key=lambda pair: pair[0]))

    def _link(self, url: str | None) -> str:
        """A web address that is safe to show as a link, or "". Anyone's CI can set one."""
        if url and re.match(r"/\w", url):
            url = urljoin(self.url, url)
        return url if url and re.fullmatch(r"https?://[\w.~:/?#@!$&+,;=%-]{1,500}", url) else ""


def _cut(text: str) -> str:
    return head(text, MAX_TEXT)


def _why_unmerged(pull: PullRequest, commit: str, refused: ForgeRefusedError) -> ForgeRefusal:
    if pull.state is PullState.CLOSED:
        return ForgeRefusal.INVALID
    if pull.head != commit:
        return ForgeRefusal.HEAD_MOVED
    if pull.has_conflicts and refused.reason is ForgeRefusal.PROTECTED:
        return ForgeRefusal.CONFLICT
    return refused.reason


def _log_end(content: bytes) -> str:
    """Without times and colours, and without the clean-up steps that follow the last error."""
    text = _LOG_NOISE.sub("", content[-_LOG_END:].decode(errors="replace"))
    failure = _THROUGH_LAST_ERROR.match(text)
    return tail((failure[0] if failure else text).strip(), MAX_LOG)
