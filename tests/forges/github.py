"""A stand-in for GitHub's API over a bare repository. `Description` checks all that passes."""

import itertools
from collections import defaultdict
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from aiohttp import web

from relay.forges.base import ForgeRefusal, ForgeRefusedError, MergeMethod, PullState
from tests.forges.fake import FakeForge, git
from tests.rig.loopback import serve

TOKEN = "stand-in-github-token"
PAGE = 3  # so that a few items take several pages
REPLY_HEADERS = web.RequestKey("reply_headers", dict)
REPO = "/repos/{owner}/{repo}"
_SWITCHES = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}


class GitHubStandIn:
    def __init__(self, description, bare):
        self.description, self.repository = description, FakeForge(bare)
        self.lists = defaultdict(list)  # by the path under the repository
        self.logs = {}
        self.ids = itertools.count(1)
        self.faults = []  # what the description, or the log's host, objected to

    @asynccontextmanager
    async def running(self):
        api, storage = web.Application(), web.Application()
        for method, route, handler in self._routes():
            pattern = route.replace("{branch}", "{branch:.+}")
            checked = self._checked(method, REPO + route, handler)
            api.router.add_route(method.upper(), f"/api/v3{REPO}{pattern}", checked)
        storage.router.add_get("/{job}", self._stored_log)
        api_runner, self.url = await serve(api)
        storage_runner, self._storage = await serve(storage)
        try:
            yield self
        finally:
            await api_runner.cleanup()
            await storage_runner.cleanup()
        assert self.faults == []

    def stamp(self):
        """A new id and a later time."""
        number = next(self.ids)
        return number, f"{datetime.fromtimestamp(1.7e9 + number, UTC):%Y-%m-%dT%H:%M:%SZ}"

    def _routes(self):
        return [
            ("get", "", self._settings),
            ("get", "/pulls", self._pulls),
            ("post", "/pulls", self._open),
            ("get", "/pulls/{pull_number}", self._pull),
            ("patch", "/pulls/{pull_number}", self._edit),
            ("put", "/pulls/{pull_number}/merge", self._merge),
            ("get", "/pulls/{pull_number}/reviews", self._listing()),
            ("get", "/pulls/{pull_number}/comments", self._listing()),
            ("get", "/issues/{issue_number}/comments", self._listing()),
            ("get", "/rules/branches/{branch}", self._listing()),
            ("get", "/commits/{ref}/status", self._listing("statuses")),
            ("get", "/commits/{ref}/check-runs", self._listing("check_runs")),
            ("get", "/actions/runs", self._listing("workflow_runs")),
            ("get", "/actions/jobs/{job_id}/logs", self._log),
        ]

    def _checked(self, method, route, handler):
        async def handle(request):
            if request.headers.get("Authorization") != f"Bearer {TOKEN}":
                return web.json_response({"message": "Bad credentials"}, status=401)
            if request.match_info["repo"] != "shop":
                return web.json_response({"message": "Not Found"}, status=404)
            body = await request.json() if request.can_read_body else None
            headers = request[REPLY_HEADERS] = {}
            try:
                assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
                self.description.check_request(method, route, request.query, body)
                status, given = await handler(request, body)
                reply = self.description.reply(method, route, status, given)
            except Exception as fault:
                self.faults.append(f"{method} {route}: {fault!r:.500}")
                raise
            return web.json_response(reply, status=status, headers=headers)

        return handle

    def _listing(self, key=None):
        async def handle(request, _):
            items = self.lists[request.path.partition("/shop/")[2]]
            if commit := request.query.get("head_sha"):
                items = [item for item in items if item["head_sha"] == commit]
            page = int(request.query.get("page", 1))
            if len(items) > page * PAGE:
                following = request.url.update_query(page=page + 1)
                request[REPLY_HEADERS]["Link"] = f'<{following}>; rel="next"'
            shown = items[(page - 1) * PAGE : page * PAGE]
            return 200, {key: shown, "total_count": len(items)} if key else shown

        return handle

    async def _settings(self, request, _):
        switches = {name: method in self.repository.methods for method, name in _SWITCHES.items()}
        return 200, {"default_branch": "main", **switches}

    async def _view(self, number, *, whole=True):
        pull, stored = await self.repository.pull(number), self.repository.pulls[number]
        is_open = pull.state is PullState.OPEN
        body = {
            "number": number,
            "html_url": f"{self.url}/dev/shop/pull/{number}",
            "state": "open" if is_open else "closed",
            "head": {"ref": stored.branch, "sha": pull.head, "label": f"dev:{stored.branch}"},
            "base": {"ref": pull.base},
            "body": stored.text or None,
            "draft": False,
            "merged_at": "2026-01-01T00:00:00Z" if pull.merge_commit else None,
            "merge_commit_sha": pull.merge_commit or "f" * 40,  # else that of a trial merge
        }
        return body | {"mergeable": not pull.has_conflicts if is_open else None} if whole else body

    async def _pulls(self, request, _):
        query = request.query
        views = [
            await self._view(number, whole=False) for number in reversed(self.repository.pulls)
        ]
        wanted = (query["head"], query["base"], query["state"])
        return 200, [
            v for v in views if (v["head"]["label"], v["base"]["ref"], v["state"]) == wanted
        ]

    async def _open(self, request, body):
        branch, base = body["head"], body["base"]
        found = await self.repository.find_pull(branch, base)
        error = {"resource": "PullRequest", "code": "custom"}
        if found and found.state is PullState.OPEN:
            error["message"] = f"A pull request already exists for dev:{branch}."
        elif not git(self.repository.bare, "branch", "--list", branch):
            error |= {"field": "head", "code": "invalid"}
        else:
            pull = await self.repository.open_pull(branch, base, body["title"], body["body"])
            return 201, await self._view(pull.number)
        return 422, {"message": "Validation Failed", "errors": [error]}

    async def _pull(self, request, _):
        if (number := int(request.match_info["pull_number"])) not in self.repository.pulls:
            return 404, {"message": "Not Found"}
        return 200, await self._view(number)

    async def _edit(self, request, body):
        number = int(request.match_info["pull_number"])
        if "body" in body:
            await self.repository.edit_pull(number, body["body"])
        if body.get("state") == "closed":
            await self.repository.close_pull(number)
        return 200, await self._view(number)

    async def _merge(self, request, body):
        number = int(request.match_info["pull_number"])
        try:
            pull = await self.repository.merge(
                number, body["sha"], MergeMethod(body["merge_method"])
            )
        except ForgeRefusedError as refused:
            if refused.reason is ForgeRefusal.HEAD_MOVED:
                return 409, {"message": "Head branch was modified. Review and try the merge again."}
            is_protected = refused.reason is ForgeRefusal.PROTECTED
            return 405, {
                "message": str(refused) if is_protected else "Pull Request is not mergeable"
            }
        return 200, {"sha": pull.merge_commit, "merged": True}

    async def _log(self, request, _):
        request[REPLY_HEADERS]["Location"] = f"{self._storage}/{request.match_info['job_id']}"
        return 302, None

    async def _stored_log(self, request):
        if TOKEN in f"{request.url}{list(request.headers.values())}":
            self.faults.append("the token was sent to the log's host")
        return web.Response(text=self.logs[int(request.match_info["job"])])
