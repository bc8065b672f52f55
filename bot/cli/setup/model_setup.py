"""The part of `init` that asks for the model provider, and tests the answers with a request."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bot import app, config, key_file
from bot.cli import probe_errors
from bot.cli.setup import endpoints
from bot.cli.setup.questions import ask, choose
from bot.render.catalogue import Catalogue
from relay.local import LocalHost
from relay.masking import Mask
from relay.runs import CannotRun, Provider, ProviderDown

LOGIN, OTHER = "claude", "url"
SOURCES = (LOGIN, *endpoints.ENDPOINTS, OTHER)


class ModelSetup:
    """Holds the answers, so that a failed probe loses none of them."""

    def __init__(self, translate: Catalogue) -> None:
        self._translate = translate
        self._source = self._base_url = self._model = ""
        self.key = ""
        self.has_begun = False
        self.provider: Provider | None = None  # set once its questions are all answered
        self.probe_passed = False

    async def run(self) -> None:
        """Ask and test until the model answers, or the user chooses to save anyway."""
        steps = {
            "retry": lambda: None,
            "key": self._ask_key,
            "url": self._ask_endpoint,
            "model": self._ask_model,
            "source": self._ask_all,
        }
        self._ask_all()
        while not await self._test_answers():
            if self._source == LOGIN:
                step = choose(self._translate, "init.login_failed", ("retry", "source", "save"))
            else:
                step = choose(self._translate, "init.failed", (*steps, "save"))
            if step == "save":
                return
            steps[step]()

    def _ask_all(self) -> None:
        self._source = choose(self._translate, "init.source", SOURCES)
        self.has_begun = True
        # One provider's key is never sent to another.
        self.provider, self.key, self._base_url, self._model = None, "", "", ""
        if self._source != LOGIN:
            self._ask_endpoint()
            self._ask_key()
            self._ask_model()

    def _ask_endpoint(self) -> None:
        if self._source == OTHER:
            self._base_url = self._read("url", endpoints.parse_base_url)
            return
        known = {endpoint.name: endpoint for endpoint in endpoints.ENDPOINTS[self._source]}
        name = next(iter(known))
        if len(known) > 1:
            rows = (
                f"  {n}  {self._translate(f'init.endpoint.{e.name}')}  ({e.base_url})"
                for n, e in enumerate(known.values(), 1)
            )
            name = choose(self._translate, "init.endpoints", list(known), rows="\n".join(rows))
        if self._model in ("", *(endpoint.model for endpoint in known.values())):
            self._model = known[name].model
        self._base_url = known[name].base_url

    def _ask_key(self) -> None:
        def parse(text: str) -> str | None:
            key = endpoints.parse_key(text)
            return key if key or self._source == OTHER else None

        prompt = "optional_key" if self._source == OTHER else "key"
        self.key = self._read("key", parse, self._translate(f"init.{prompt}"))

    def _ask_model(self) -> None:
        def parse(text: str) -> str | None:
            model = endpoints.parse_model(text)
            # The name goes on a command line, where a key pasted twice would show.
            return None if model and model == self.key else model

        prompt = self._translate(
            "init.model", model=self._model or self._translate("init.default_model")
        )
        self._model = self._read("model", parse, prompt) or self._model

    def _read(self, what: str, parse: Callable[[str], str | None], prompt: str = "") -> str:
        prompt = prompt or self._translate(f"init.{what}")
        while (value := parse(ask(prompt, hidden=what == "key"))) is None:
            print(self._translate(f"init.bad_{what}"))
        return value

    async def _test_answers(self) -> bool:
        name = "gateway" if self._source == OTHER else self._source
        variable = key_file.PREFIX + name.upper() if self.key else ""
        self.provider = Provider(name, self._base_url, variable, self._model)
        print(f"\n{self._translate('init.probing')}", flush=True)
        if failure := await _probe(self.provider, self.key):
            cause, fix = probe_errors.explain(self._translate, Mask([self.key])(failure))
            print(f"✗ {cause}\n    → {fix}")
        else:
            print(f"✓ {self._translate('init.proved')}")
        self.probe_passed = failure is None
        return self.probe_passed


async def _probe(provider: Provider, key: str) -> CannotRun | ProviderDown | None:
    """Send a test request the way that a run would. The key is not stored yet, so it is passed."""
    with tempfile.TemporaryDirectory(prefix="hermes-init-") as scratch:
        machine = app.machine(config.load(None), None, Path(scratch, "processes"))
        environ = {**os.environ, provider.api_key_env: key} if key else os.environ
        async with LocalHost.open(replace(machine, environ=environ)) as host:
            return await host.probe_local(provider) or await host.probe_provider(provider, scratch)
