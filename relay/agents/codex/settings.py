"""The settings that make Codex read-only. Its sandbox covers only the model's own commands."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from relay.host import HostError

_SYSTEM_CONFIG = Path("/etc/codex/config.toml")
_ALWAYS = (
    "features.unbounded_connection_retries=false",  # or it retries a refused connection for ever
    'shell_environment_policy.inherit="core"',  # its commands do not see its key
    'web_search="disabled"',
    "project_doc_max_bytes=0",  # ignore the AGENTS.md of the branch under review
    "skills.include_instructions=false",  # and that branch's skills
    "notify=[]",
)
# Each starts a program or acts outside the sandbox. Codex ignores a name that it does not know.
_FEATURES_OFF = (
    "apps",
    "browser_use",
    "computer_use",
    "hooks",
    "memories",
    "multi_agent",  # an agent's role can bring MCP servers of its own
    "multi_agent_v2",
    "plugins",
    "shell_snapshot",
    "skill_mcp_dependency_install",
)


def overrides(cwd: str, env: Mapping[str, str]) -> list[str]:
    """Return `--config` values that override the user's config but keep its login and provider."""
    folder = Path(cwd).resolve()
    return [
        *_ALWAYS,
        *(f"features.{name}=false" for name in _FEATURES_OFF),
        # In a trusted project, the `.codex/` of the branch under review would be loaded.
        _for_each("projects", map(str, (folder, *folder.parents)), 'trust_level="untrusted"'),
        # Tables are merged, so an empty one would remove no server.
        _for_each("mcp_servers", sorted(set(_mcp_servers(env))), "enabled=false"),
    ]


def _for_each(table: str, names: Iterable[str], setting: str) -> str:
    # An inline table, because Codex splits a key at every dot, even one in quotes.
    entries = (f"{json.dumps(name, ensure_ascii=False)}={{{setting}}}" for name in names)
    return f"{table}={{{','.join(entries)}}}"


def _mcp_servers(env: Mapping[str, str]) -> Iterator[str]:
    home = env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex")
    for file in (_SYSTEM_CONFIG, Path(home, "config.toml")):
        try:
            yield from tomllib.loads(file.read_text(encoding="utf-8-sig")).get("mcp_servers", ())
        except FileNotFoundError:
            continue
        except (OSError, ValueError, TypeError) as error:
            raise HostError(
                f"{file}: {error}. Make it readable TOML 1.0, so that its MCP servers can be "
                "turned off for the review."
            ) from None
