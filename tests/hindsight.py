"""A real Hindsight server on loopback, with a scripted model that speaks OpenAI's chat API."""

import json
import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KEY = "key-of-the-test-server"
SEARCHES = ("search_mental_models", "recall")
DECLARATIONS = "You act by calling these functions:\n\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Model(ThreadingHTTPServer):
    """Makes one fact of each record, searches for a question's first line, and then answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reset(str)

    def reset(self, answer):
        self.answer = answer  # from all that the model was shown to its answer
        self.refuses = lambda text: False
        self.retained = []
        self.calls = 0  # apart from those for retaining
        self._last = ""

    def reply(self, body):
        shown = "\n".join(str(message.get("content") or "") for message in body["messages"])
        if self.refuses(shown):
            return None
        if record := re.search(r"\n(?:Content|Text):\n(.*)", shown, re.S):
            self.retained.append(what := record[1].strip())
            unknown = dict.fromkeys(("when", "where", "who", "why"), "N/A")
            fact = {"what": what, "fact_type": "world", "entities": [], **unknown}
            return {"content": json.dumps({"facts": [fact]})}
        self.calls += 1
        if DECLARATIONS in body["messages"][0]["content"]:
            return {"content": json.dumps(self._call_as_json(body["messages"], shown))}
        if "tools" not in body:  # to put the answer into a schema, or to shorten it
            return {"content": self._last}
        name, arguments = self._step(body, shown)
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"tool_calls": [{"id": f"c{self.calls}", "type": "function", "function": function}]}

    def _call_as_json(self, messages, shown):
        """From 1.2 on, the functions are declared in the prompt, and a call is a JSON reply."""
        declared, _ = json.JSONDecoder().raw_decode(shown.partition(DECLARATIONS)[2])
        names = {function["name"] for function in declared}
        left = (n for n in (*SEARCHES, "answer_ready") if f"Result of `{n}`" not in shown)
        forced = re.search(r"Call `(\w+)` now", messages[-1]["content"])
        name = forced[1] if forced else next((n for n in left if n in names), "done")
        if name in SEARCHES:
            arguments = {
                "query": messages[1]["content"].strip().splitlines()[0],
                "reason": "to know",
            }
        else:
            arguments = {"answer_found": True}
        if name == "done":
            self._last = self.answer(shown)
            arguments |= {"answer": self._last, "markdown": self._last}
        return arguments if forced else {"call": {"name": name, "arguments": arguments}}

    def _step(self, body, shown):
        tools = {tool["function"]["name"]: tool["function"] for tool in body["tools"]}
        made = [c["function"]["name"] for m in body["messages"] for c in m.get("tool_calls", ())]
        for name in (*SEARCHES, "search_observations"):  # 0.8.1 may offer only the last
            if name in tools and name not in made:
                query = body["messages"][1]["content"].strip().splitlines()[0]
                return name, {"query": query, "reason": "to know"}
        if "answer_ready" in tools and "answer_ready" not in made and not _is_closing(body):
            return "answer_ready", {"answer_found": True}
        self._last = self.answer(shown)
        if "document" in tools["done"]["parameters"]["properties"]:
            return "done", {"document": {"sections": [{"heading": "", "blocks": [self._last]}]}}
        return "done", {"answer": self._last}


def _is_closing(body):
    return body["messages"][-1]["role"] == "user"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = self.server.reply(body)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"}}
        choice["message"] |= message or {}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        reply = {"id": "1", "model": "scripted", "choices": [choice], "usage": usage}
        self.send_response(200 if message else 500)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def _environment(venv, home, port, model):
    settings = {
        "HOST": "127.0.0.1",
        "PORT": port,
        "DATABASE_URL": f"pg0://test:{free_port()}",
        "TENANT_EXTENSION": "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension",
        "TENANT_API_KEY": KEY,
        "LLM_PROVIDER": "openai",
        "LLM_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1",
        "LLM_API_KEY": "dummy",
        "LLM_MODEL": "scripted",
        "LLM_MAX_RETRIES": 0,
        "RETAIN_LLM_MAX_RETRIES": 1,  # with 0, 0.8.1 makes no attempt at all
        "RETAIN_LLM_INITIAL_BACKOFF": 0.01,
        "SKIP_LLM_VERIFICATION": "true",
        "RERANKER_PROVIDER": "rrf",
        "EMBEDDINGS_PROVIDER": "onnx",
        "EMBEDDINGS_ONNX_MODEL_PATH": venv / "model/onnx/model.onnx",
        "EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH": venv / "model",
        "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
        "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
        "MCP_ENABLED": "false",
        "OTEL_TRACES_ENABLED": "false",
    }
    return {f"HINDSIGHT_API_{name}": str(value) for name, value in settings.items()} | {
        "HOME": str(home),
        "PATH": os.defpath,
        # 0.8.1 would download its tokeniser at start. LiteLLM, which it requires, has a copy.
        "TIKTOKEN_CACHE_DIR": str(next(venv.glob("lib/*/*/litellm/*/tokenizers"))),
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def server():
    """Yields its URL and its model."""
    assert "HINDSIGHT_VENV" in os.environ, "run these with `make test-hindsight`"
    venv, port, model = Path(os.environ["HINDSIGHT_VENV"]), free_port(), Model()
    with ExitStack() as stack:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        stack.callback(model.server_close)
        stack.callback(model.shutdown)
        home, user = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if os.getuid() == 0:  # Postgres refuses root
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            shutil.chown(home, nobody.pw_uid, nobody.pw_gid)
        (home / ".env").touch()  # the first one found upward would beat the environment
        process = subprocess.Popen(
            [venv / "bin/hindsight-api"],
            cwd=home,
            env=_environment(venv, home, port, model),
            stdout=stack.enter_context((home / "log").open("w")),
            stderr=subprocess.STDOUT,
            **user,
        )
        stack.callback(process.wait, 60)
        stack.callback(process.terminate)
        _wait_until_healthy(url := f"http://127.0.0.1:{port}", process, home / "log")
        yield url, model


def _wait_until_healthy(url, process, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 200
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), direct.open(f"{url}/health", timeout=5):
            return
        time.sleep(0.5)
    raise AssertionError(f"Hindsight did not start:\n{log.read_text()[-4000:]}")
