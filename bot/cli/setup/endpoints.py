"""The providers that `init` offers, and how it reads a pasted URL, key or model name."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True)
class Endpoint:
    name: str  # `init.endpoint.NAME` describes it
    base_url: str
    model: str


# From each provider's guide for Claude Code. A key works at only one of a provider's endpoints.
ENDPOINTS = {
    "kimi": (
        Endpoint("kimi-code", "https://api.kimi.com/coding", "kimi-for-coding"),
        Endpoint("kimi-code-global", "https://api.kimi.ai/coding", "kimi-for-coding"),
        Endpoint("moonshot-cn", "https://api.moonshot.cn/anthropic", "kimi-k3"),
        Endpoint("moonshot-global", "https://api.moonshot.ai/anthropic", "kimi-k3"),
    ),
    "glm": (
        Endpoint("bigmodel", "https://open.bigmodel.cn/api/anthropic", "glm-5.2"),
        Endpoint("zai", "https://api.z.ai/api/anthropic", "glm-5.2"),
    ),
    "deepseek": (Endpoint("deepseek", "https://api.deepseek.com/anthropic", "deepseek-flash"),),
}
_QUOTES = "\"'`“”‘’「」<> \t"
_LOCAL = re.compile(r"(localhost|[\d.]+|\[[\da-f:]+\])(:|/|$)", re.I)
_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?(?:/[\w.~%:+/-]*)?", re.A)


def parse_key(pasted: str) -> str | None:
    """The API key in pasted text, such as `export KEY="…"`. None if it cannot be a key."""
    label = r"^((export\s+)?\w*(KEY|TOKEN)\s*=|(Authorization:\s*)?Bearer\s|x-api-key:)"
    key = re.sub(label, "", _normalized(pasted), flags=re.I).strip(_QUOTES)
    is_valid = re.fullmatch(r"[!-~]{0,4000}", key) and not re.search(r"[\"'\\*]|://|\.\.\.", key)
    return key if is_valid else None


def parse_base_url(pasted: str) -> str | None:
    """The base URL without `/v1/messages`, which Claude Code adds. None if it cannot be one."""
    scheme, _, rest = _normalized(pasted).rpartition("://")
    host, slash, path = rest.partition("/")
    scheme = scheme.lower() or ("http" if _LOCAL.match(host) else "https")
    path = re.sub(r"(/v1(/messages)?)?/*$", "", slash + path, count=1, flags=re.I)
    found = _URL.fullmatch(url := f"{scheme}://{host.lower()}{path}")
    is_valid = found and int(found[1] or 0) < 2**16 and not path.endswith("/chat/completions")
    return url if is_valid else None


def parse_model(pasted: str) -> str | None:
    """The model name, which may be empty. None if it cannot be one."""
    model = _normalized(pasted)
    return model if re.fullmatch(r"(\w[\w./:@\[\]-]{0,99})?", model, re.ASCII) else None


def _normalized(pasted: str) -> str:
    """The text without full-width forms, invisible characters or surrounding quotes."""
    text = unicodedata.normalize("NFKC", pasted).replace("。", ".")
    return "".join(c for c in text if unicodedata.category(c) != "Cf").strip(_QUOTES)
