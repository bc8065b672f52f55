"""A loopback Responses API for the real `codex`, and the config that points it there."""

import inspect
import json
import subprocess
from pathlib import Path

from aiohttp import web
from codex_cli_bin import bundled_codex_path

from tests.rig import HttpError
from tests.rig.loopback import serve

CODEX = bundled_codex_path()
_CONFIG = """\
model = "rig"
model_provider = "rig"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.rig]
name = "rig"
base_url = "{url}/v1"
"""


class Responses:
    """`respond` takes a request's text, and returns a reply, an output item or an `HttpError`."""

    def __init__(self, home):
        self.home = home
        self.respond = lambda _: "ok"
        self.outage = self.authorization = None
        self.probes, self.reviews = [], []  # request bodies

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 1024 * 1024)
        app.router.add_post("/v1/responses", self._responses)
        self._runner, url = await serve(app)
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(_CONFIG.format(url=url))
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _responses(self, http):
        body = await http.json()
        self.authorization = http.headers.get("Authorization")
        is_probe = said(body) == "ping"
        (self.probes if is_probe else self.reviews).append(body)
        answer = self.outage or ("pong" if is_probe else self.respond(said(body)))
        answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, HttpError):
            return web.json_response(answer.body, status=answer.status, headers=answer.headers)
        if isinstance(answer, str):
            content = [{"type": "output_text", "text": answer}]
            answer = {"type": "message", "role": "assistant", "id": "m", "content": content}
        usage = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
        events = (
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": answer},
            {"type": "response.completed", "response": {"id": "r", "usage": usage}},
        )
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        return web.Response(text=stream, content_type="text/event-stream")


def trust_hooks(cwd, env):
    """Approve every hook that Codex finds from there, as its user does under `/hooks`."""
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(cwd)]}},
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([CODEX, "app-server"], cwd=cwd, env=env, **pipes) as server:
        for request in requests:
            print(json.dumps(request), file=server.stdin, flush=True)
            reply = next(r for r in map(json.loads, server.stdout) if r.get("id") == request["id"])
        server.terminate()
    with Path(env["HOME"], ".codex/config.toml").open("a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def said(body):
    """The last message of the user's in a request."""
    return [item for item in body["input"] if item.get("role") == "user"][-1]["content"][-1]["text"]


def verdict(*problems, **more):
    """A reviewer's reply, which rejects if it has found problems."""
    found = {
        "verdict": "reject" if problems else "pass",
        "summary": "看过了",
        "faults": [{"where": "login.py", "problem": problem} for problem in problems],
        "tier": "T2",
        "documents": "齐全",
        "questions": "没有多问",
    }
    return json.dumps(found | more, ensure_ascii=False)
