"""A real Gitea on loopback, with its data in a scratch directory."""

import getpass
import json
import os
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

OWNER, TEAMMATE = "dev", "lin"
ROUTER = "router"  # the owner's second token, with only the scopes that the docs ask for
TIMEOUT = 60  # seconds
SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {database}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
; So that a few items take several pages.
MAX_RESPONSE_ITEMS = 3
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Gitea:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens

    def call(self, method, path, body=None, user=OWNER):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        return self._send(method, f"/api/v1{path}", body, headers)

    def run_job(self, registration_token, rows):
        """Register as an Actions runner, take the next job, and fail it with this log."""

        def rpc(name, body, headers):
            return self._send("POST", f"/api/actions/runner.v1.RunnerService/{name}", body, headers)

        runner = rpc(
            "Register", {"name": "rig", "token": registration_token, "labels": ["rig"]}, {}
        )
        identity = {f"x-runner-{key}": runner["runner"][key] for key in ("uuid", "token")}
        task = _eventually(lambda: rpc("FetchTask", {}, identity).get("task"))["id"]
        rpc("UpdateLog", {"taskId": task, "index": 0, "rows": rows, "noMore": True}, identity)
        rpc("UpdateTask", {"state": {"id": task, "result": "RESULT_FAILURE"}}, identity)

    def _send(self, method, path, body, headers):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **headers}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with _DIRECT.open(request, timeout=TIMEOUT) as response:
            return json.loads(response.read() or "null")


@contextmanager
def running(program):
    # On a busy disk, making the database takes ten times as long.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with (
        tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as root,
        tempfile.TemporaryDirectory(prefix="gitea-", dir=memory) as database,
    ):
        port, settings = _free_port(), Path(root, "app.ini")
        settings.write_text(SETTINGS.format(port=port, database=database))
        command = [program, "--work-path", root, "--config", str(settings)]
        env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": root, "USER": getpass.getuser()}
        subprocess.run([*command, "migrate"], env=env, check=True, capture_output=True)
        tokens = {name: _add_user(command, env, name) for name in (OWNER, TEAMMATE)}
        tokens[ROUTER] = _add_token(command, env, "write:repository,read:issue")
        with subprocess.Popen([*command, "web"], env=env, cwd=root) as server:
            try:
                gitea = Gitea(f"http://127.0.0.1:{port}", tokens)
                _eventually(lambda: gitea.call("GET", "/version"))
                yield gitea
            finally:
                server.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _add_user(command, env, name):
    account = ["--username", name, "--email", f"{name}@example.com", "--random-password"]
    options = ["--must-change-password=false", "--access-token"]
    return _token_from([*command, "admin", "user", "create", *account, *options], env)


def _add_token(command, env, scopes):
    options = ["--username", OWNER, "--token-name", ROUTER, "--scopes", scopes]
    return _token_from([*command, "admin", "user", "generate-access-token", *options], env)


def _token_from(argv, env):
    return re.search(r"\b[0-9a-f]{40}\b", subprocess.check_output(argv, env=env, text=True))[0]


def _eventually(probe):
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := probe():
                return found
        time.sleep(0.1)
    raise TimeoutError("Gitea did not answer as expected")
