"""What a team and its CI do to a repository, in the same words on each forge."""

import itertools
import os
import subprocess
from datetime import UTC, datetime

from relay.forges.base import MergeMethod
from tests.forges import github
from tests.forges.fake import GIT, git
from tests.forges.gitea import OWNER, ROUTER, TEAMMATE

_NUMBERS = itertools.count(1)


class Team:
    """`clone` is a teammate's checkout."""

    def begin(self, clone, remote):
        self.clone = clone
        clone.mkdir()
        git(clone, "init", "--quiet", "--initial-branch=main")
        git(clone, "remote", "add", "origin", str(remote))
        self.push("main", "README.md", "# shop\n")

    def push(self, branch, file, text):
        """Commit to `branch`, which starts from the local `main` if it is new."""
        if git(self.clone, "branch"):
            exists = git(self.clone, "branch", "--list", branch)
            git(self.clone, "switch", "--quiet", *([branch] if exists else ["-c", branch, "main"]))
        (self.clone / file).parent.mkdir(parents=True, exist_ok=True)
        (self.clone / file).write_text(text)
        git(self.clone, "add", "--all")
        git(self.clone, "commit", "--quiet", "-m", f"Write {file}")
        self.online("push", "--quiet", "origin", branch)
        return git(self.clone, "rev-parse", "HEAD")

    def tip(self, branch):
        return self.online("ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]

    def online(self, *arguments):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Bearer {self.token}",
        }
        return subprocess.check_output([*GIT, *arguments], cwd=self.clone, env=env, text=True)


class GiteaTeam(Team):
    kind = "gitea"

    def __init__(self, gitea, clone):
        self.gitea, self.url, self.token = gitea, gitea.url, gitea.tokens[ROUTER]
        name = f"shop-{next(_NUMBERS)}"
        self.remote, self._repo = f"{gitea.url}/{OWNER}/{name}.git", f"/repos/{OWNER}/{name}"
        gitea.call("POST", "/user/repos", {"name": name, "default_branch": "main", "private": True})
        self.call("PUT", f"/collaborators/{TEAMMATE}", {"permission": "write"})
        self.begin(clone, self.remote)

    def call(self, method, path, body=None, user=OWNER):
        return self.gitea.call(method, self._repo + path, body, user)

    def text_of(self, number):
        return self.call("GET", f"/pulls/{number}")["body"]

    def report(self, commit, name, state, description=""):
        status = {"context": name, "state": state, "description": description}
        self.call("POST", f"/statuses/{commit}", status)

    def fail_job(self, branch, log):
        """Push a workflow, and play the runner that fails its job. Returns the commit."""
        workflow = (
            "name: CI\non: push\njobs:\n  test:\n    runs-on: rig\n    steps:\n      - run: make\n"
        )
        commit = self.push(branch, ".gitea/workflows/ci.yml", workflow)
        token = self.call("POST", "/actions/runners/registration-token")["token"]
        now = datetime.now(UTC).isoformat()
        self.gitea.run_job(token, [{"time": now, "content": line} for line in log.splitlines()])
        return commit

    def comment(self, number, text):
        self.call("POST", f"/issues/{number}/comments", {"body": text}, TEAMMATE)

    def review(self, number, text, *, path="", remark="", is_draft=False):
        lines = [{"path": path, "new_position": 1, "body": remark}] if path else []
        review = {"event": "PENDING" if is_draft else "REQUEST_CHANGES", "body": text}
        user = OWNER if is_draft else TEAMMATE  # a draft is listed only for its author
        self.call("POST", f"/pulls/{number}/reviews", review | {"comments": lines}, user)

    def require_approval(self):
        self.call("POST", "/branch_protections", {"rule_name": "main", "required_approvals": 1})

    def allow_only_squash(self):
        others = ("merge_commits", "rebase", "rebase_explicit", "fast_forward_only_merge")
        switches = {f"allow_{name}": False for name in others}
        self.call("PATCH", "", {"has_pull_requests": True, "allow_squash_merge": True, **switches})


class GitHubTeam(Team):
    kind, token = "github", github.TOKEN

    def __init__(self, server, clone):
        self.server, self.url, self.remote = server, server.url, f"{server.url}/dev/shop.git"
        self.begin(clone, server.repository.bare)

    def text_of(self, number):
        return self.server.repository.pulls[number].text

    def report(self, commit, name, state, description=""):
        statuses = self.server.lists[f"commits/{commit}/status"]
        statuses[:] = [status for status in statuses if status["context"] != name]
        statuses.append({"context": name, "state": state, "description": description})

    def run_workflow(self, commit, conclusion, jobs, workflow=1):
        """`jobs` has each job's conclusion by its name. Returns their ids."""
        suite, ids = next(self.server.ids), [next(self.server.ids) for _ in jobs]
        run = {"id": suite, "check_suite_id": suite, "workflow_id": workflow, "event": "push"}
        self.server.lists["actions/runs"].append(
            run | {"name": "CI", "head_sha": commit, "conclusion": conclusion}
        )
        source = {"app": {"slug": "github-actions"}, "check_suite": {"id": suite}}
        self.server.lists[f"commits/{commit}/check-runs"] += [
            {"id": job, "name": name, "conclusion": result, **source}
            for job, (name, result) in zip(ids, jobs.items(), strict=True)
        ]
        return ids

    def fail_job(self, branch, log):
        commit = self.push(branch, ".github/workflows/ci.yml", "name: CI\n")
        [job] = self.run_workflow(commit, "failure", {"test": "failure"})
        stamped = (f"2026-01-01T00:00:00.0000000Z {line}\r\n" for line in log.splitlines())
        self.server.logs[job] = "".join(stamped)
        return commit

    def comment(self, number, text, kind="User"):
        self._write(f"issues/{number}/comments", "created_at", kind, body=text)

    def review(self, number, text, *, path="", remark="", is_draft=False):
        state = "PENDING" if is_draft else "CHANGES_REQUESTED"
        self._write(f"pulls/{number}/reviews", "submitted_at", body=text, state=state)
        if path and not is_draft:
            self._write(f"pulls/{number}/comments", "created_at", body=remark, path=path, line=1)

    def require_approval(self):
        self.server.repository.protection = "At least 1 approving review is required."

    def allow_only_squash(self):
        self.server.repository.methods = (MergeMethod.SQUASH,)

    def _write(self, where, time_field, kind="User", **fields):
        number, time = self.server.stamp()
        user = {"id": 2, "login": TEAMMATE, "type": kind}
        self.server.lists[where].append({"id": number, "user": user, time_field: time, **fields})
