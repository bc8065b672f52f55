"""A repository on github.com or on GitHub Enterprise."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from pydantic import BaseModel
from yarl import URL

from relay.forges.base import (
    CheckState,
    CommitCheck,
    ForgeRefusal,
    ForgeRefusedError,
    ForgeUnavailableError,
    MergeMethod,
    PullComment,
)
from relay.forges.client import ForgeClient, ForgeSite
from relay.forges.rest import CommentBody, PullBody, RestForge

T = TypeVar("T")
# Later versions leave out a pull request's `merge_commit_sha`.
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
BASE_MOVED_WAIT = 5  # seconds
_STATES = {
    "pending": CheckState.PENDING,
    **dict.fromkeys(("success", "neutral", "skipped"), CheckState.PASSED),
    **dict.fromkeys(("cancelled", "stale", "action_required"), CheckState.CANCELLED),
}  # any other conclusion is a failure


class _GitHubRepository(BaseModel):
    default_branch: str
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


class _RuleParameters(BaseModel):
    allowed_merge_methods: list[str] | None = None


class _BranchRule(BaseModel):
    type: str
    parameters: _RuleParameters = _RuleParameters()


class _GitHubStatus(BaseModel):
    context: str
    state: str
    target_url: str | None = None
    description: str | None = None


class _GitHubStatuses(BaseModel):
    statuses: list[_GitHubStatus]


class _CheckOutput(BaseModel):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckApp(BaseModel):
    slug: str = ""


class _CheckSuite(BaseModel):
    id: int


class _CheckRun(BaseModel):
    id: int
    name: str
    conclusion: str | None
    html_url: str | None
    output: _CheckOutput
    app: _CheckApp | None
    check_suite: _CheckSuite | None


class _CheckRuns(BaseModel):
    check_runs: list[_CheckRun]


class _WorkflowRun(BaseModel):
    id: int
    workflow_id: int
    event: str
    name: str | None = None
    conclusion: str | None
    html_url: str
    check_suite_id: int | None = None


class _WorkflowRuns(BaseModel):
    workflow_runs: list[_WorkflowRun]


class GitHub(RestForge):
    @staticmethod
    def connect(site: ForgeSite) -> ForgeClient:
        host = URL(site.url).host or ""
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        return ForgeClient(
            site, f"https://api.{host}" if is_hosted else f"{site.url}/api/v3", HEADERS
        )

    async def merge_methods(self, base: str = "") -> tuple[MergeMethod, ...]:
        repository = await self._client.get(_GitHubRepository, self._repo)
        allowed = {
            MergeMethod.MERGE: repository.allow_merge_commit,
            MergeMethod.SQUASH: repository.allow_squash_merge,
            MergeMethod.REBASE: repository.allow_rebase_merge,
        }
        path = f"rules/branches/{base or repository.default_branch}"
        rules = [rule for page in await self._if_offered(list[_BranchRule], path) for rule in page]
        return tuple(
            method
            for method, is_on in allowed.items()
            if is_on and all(_permits(rule, method) for rule in rules)
        )

    async def checks(self, commit: str) -> tuple[CommitCheck, ...]:
        statuses = await self._pages(_GitHubStatuses, f"commits/{commit}/status")
        workflows = await self._if_offered(_WorkflowRuns, "actions/runs", head_sha=commit)
        runs = await self._pages(_CheckRuns, f"commits/{commit}/check-runs")
        checks = [
            CommitCheck(s.context, _state(s.state), self._link(s.target_url), s.description or "")
            for page in statuses
            for s in page.statuses
        ]
        checks += self._jobs(
            [run for page in runs for run in page.check_runs],
            [workflow for page in workflows for workflow in page.workflow_runs],
        )
        return tuple(sorted(checks, key=lambda check: check.name))

    async def comments(self, number: int) -> tuple[PullComment, ...]:
        async def listed(path: str) -> list[CommentBody]:
            return [body for page in await self._pages(list[CommentBody], path) for body in page]

        return self._comments(
            comment=await listed(f"issues/{number}/comments"),
            review=await listed(f"pulls/{number}/reviews"),
            line=await listed(f"pulls/{number}/comments"),
        )

    def _jobs(
        self, runs: Sequence[_CheckRun], workflows: Sequence[_WorkflowRun]
    ) -> Iterator[CommitCheck]:
        """The check runs, except those of a workflow run that a later one has replaced."""
        latest = {(w.workflow_id, w.event): w for w in sorted(workflows, key=lambda w: w.id)}
        replaced = {w.check_suite_id for w in workflows if w not in latest.values()}
        shown = set()
        for run in runs:
            suite = run.check_suite.id if run.check_suite else 0
            if suite not in replaced:
                state = _state(run.conclusion)
                shown.add((suite, state))
                summary = "\n".join(text for _, text in run.output if text)
                job = run.id if run.app and run.app.slug == "github-actions" else None
                yield CommitCheck(run.name, state, self._link(run.html_url), summary, job)
        # A job has no check run until those that it needs have ended, or if its workflow is broken.
        for workflow in latest.values():
            state = _state(workflow.conclusion)
            if state is not CheckState.PASSED and (workflow.check_suite_id, state) not in shown:
                link = self._link(workflow.html_url)
                yield CommitCheck(
                    workflow.name or "workflow", state, link, workflow.conclusion or ""
                )

    async def _open_from(self, branch: str, base: str) -> PullBody | None:
        return await self._newest(branch, base, "open")

    async def _ended_from(self, branch: str, base: str) -> PullBody | None:
        return await self._newest(branch, base, "closed")

    async def _newest(self, branch: str, base: str, state: str) -> PullBody | None:
        query = {"head": f"{self._owner}:{branch}", "base": base, "state": state}
        found = await self._client.get(list[PullBody], f"{self._repo}/pulls", query)
        return next((pull for pull in found if pull.head.ref == branch), None)

    async def _request_merge(self, number: int, commit: str, method: MergeMethod) -> None:
        fields = {"sha": commit, "merge_method": method.value}
        try:
            await self._client.send("PUT", f"{self._repo}/pulls/{number}/merge", fields)
        except ForgeRefusedError as refused:
            if refused.reason is ForgeRefusal.CONFLICT:
                raise ForgeRefusedError(ForgeRefusal.HEAD_MOVED, str(refused)) from None
            if "base branch was modified" in str(refused).lower():  # another merge just won
                raise ForgeUnavailableError(str(refused), BASE_MOVED_WAIT) from None
            raise

    async def _pages(self, shape: type[T], path: str, **query: str) -> list[T]:
        pages = self._client.pages(shape, f"{self._repo}/{path}", {"per_page": 100, **query})
        return [page async for page in pages]

    async def _if_offered(self, shape: type[T], path: str, **query: str) -> list[T]:
        """No pages where the server, the plan or the token lacks the feature."""
        try:
            return await self._pages(shape, path, **query)
        except ForgeRefusedError as refused:
            if refused.reason in (ForgeRefusal.NOT_FOUND, ForgeRefusal.FORBIDDEN):
                return []
            raise


def _state(conclusion: str | None) -> CheckState:
    return _STATES.get(conclusion or "pending", CheckState.FAILED)


def _permits(rule: _BranchRule, method: MergeMethod) -> bool:
    if rule.type == "required_linear_history":
        return method is not MergeMethod.MERGE
    listed = rule.parameters.allowed_merge_methods
    return listed is None or method in listed
