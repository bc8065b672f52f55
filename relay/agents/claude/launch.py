"""The arguments and the environment that Claude Code is started with."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from relay.agents.claude.sandbox.settings import SandboxLaunch
from relay.agents.claude.wire import ASK, SERVER, Json
from relay.runs import Mode, Provider, RunSpec

READ_ONLY_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "AskUserQuestion")

# Disabled tools: their work would be lost when the process exits, or would leave the worktree.
_SWITCHED_OFF = (
    "Monitor",
    "ScheduleWakeup",
    "CronCreate",
    "CronDelete",
    "CronList",
    "Workflow",
    "EnterWorktree",
    "ExitWorktree",
)
# These serve Claude Code's own interface or a disabled tool, and would be paid for in each request.
_UNUSED_TOOLS = ("ListAgents", "ReportFindings", "Agent(statusline-setup)")
_UNLISTED_SKILLS = (
    "fewer-permission-prompts",
    "keybindings-help",
    "loop",
    "plugin-authoring",
    "update-config",
    "workflow-authoring",
)
_SKILL_LISTING = {
    **dict.fromkeys(_UNLISTED_SKILLS, "user-invocable-only"),
    **dict.fromkeys(("claude-api", "dataviz"), "name-only"),  # their descriptions are 2.6 kB
}
_STREAMING = (
    *("-p", "--verbose", "--include-partial-messages"),
    *("--input-format", "stream-json", "--output-format", "stream-json"),
)
_MODEL_ALIASES = ("FABLE", "OPUS", "SONNET", "HAIKU")
_CLOUDS = "BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_"
_ROUTING = re.compile(rf"ANTHROPIC_|CLAUDE_CODE_(OAUTH_TOKEN|USE_({_CLOUDS}))")

BARE_CHECK_ARGUMENTS = [*_STREAMING, "--safe-mode", "--no-session-persistence"]
PROBE_ENV = {
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "16",
    "MAX_THINKING_TOKENS": "0",
}


def run_arguments(
    spec: RunSpec, private: Sequence[Path], sandbox: SandboxLaunch | None = None
) -> list[str]:
    if spec.bare:
        # Even safe mode runs the credential helpers in a directory's own settings.
        users_only = ("--setting-sources", "user")
        return [*probe_arguments(spec.provider, "Follow the instructions below."), *users_only]
    argv = [*_STREAMING, *_model(spec.provider), "--permission-prompt-tool", "stdio"]
    argv += ["--permission-mode", mode(spec)]
    if config := spec.project_config:
        argv.append(f"--project-config-root={config.root}")
    # Otherwise a resumed session keeps its first system prompt for ever.
    argv += ["--system-prompt-snapshot", "off"]
    # A subagent's worktree would start from the remote's default branch, without our commits.
    settings: dict[str, object] = {"worktree": {"baseRef": "head"}}
    settings["permissions"] = _permissions(spec, private, sandbox)
    # Otherwise a command during planning is refused, for want of auto mode, and not asked about.
    settings["useAutoModeDuringPlan"] = False
    settings["skillOverrides"] = _SKILL_LISTING
    if sandbox:
        settings["sandbox"] = sandbox.settings
    argv += ["--settings", json.dumps(settings), *(f"--plugin-dir={d}" for d in spec.plugin_dirs)]
    if has_server(spec):
        server = {"type": "sdk", "name": SERVER, "alwaysLoad": True}
        argv += ["--mcp-config", json.dumps({"mcpServers": {SERVER: server}})]
    if spec.read_only:
        tools = (tool for tool in READ_ONLY_TOOLS if spec.may_ask or tool != ASK)
        argv += ["--tools", ",".join(tools), "--strict-mcp-config"]
    if spec.session:
        argv.append(f"--resume={spec.session}")
    if spec.session and spec.resume_at:
        # Fork, or the next resume would bring back the result of an interrupted tool call.
        argv += [f"--resume-session-at={spec.resume_at}", "--fork-session"]
    if spec.is_trial:
        argv.append("--no-session-persistence")
    return argv


def has_server(spec: RunSpec) -> bool:
    """Whether the process is given our MCP server."""
    return bool(spec.tools or spec.sandbox) and not spec.bare


def mode(spec: RunSpec) -> Mode:
    return Mode.ASK if spec.read_only else spec.mode


def granted_settings(spec: RunSpec, private: Sequence[Path], sandbox: SandboxLaunch | None) -> Json:
    """The settings that hold the run's grants, for a process that was started with fewer."""
    network = {"sandbox": {"network": sandbox.settings["network"]}} if sandbox else {}
    return {"permissions": _permissions(spec, private, sandbox), **network}


def _permissions(spec: RunSpec, private: Sequence[Path], sandbox: SandboxLaunch | None) -> Json:
    readable = spec.project_config.readable if spec.project_config else ()
    directories = spec.extra_dirs
    if sandbox:
        # The sandbox would open each directory for writing, and tell the model of 14 exceptions.
        readable, directories = (*readable, *spec.extra_dirs), sandbox.directories
    reading = (f"Read({_pattern(Path(path))}/**)" for path in readable)
    denials = (rule for path in private for rule in _denials(path))
    return {
        "allow": [f"mcp__{SERVER}", *spec.allowed, *reading],
        "deny": [*_SWITCHED_OFF, *_UNUSED_TOOLS, *denials],
        # Not `--add-dir`, which also loads the skills there, with their hooks.
        "additionalDirectories": list(directories),
    }


def probe_arguments(provider: Provider, system: str = "ping") -> list[str]:
    """Arguments for a probe: no tools, hooks or project files, but a run's login and settings."""
    small = ("--safe-mode", "--tools", "", "--system-prompt", system, "--no-session-persistence")
    return [*_STREAMING, *_model(provider), *small]


def environment(base: Mapping[str, str], provider: Provider, key: str) -> dict[str, str]:
    env = {
        **base,
        # Two quick retries get the turn past a brief failure. The router handles longer waits.
        "CLAUDE_CODE_MAX_RETRIES": "2",
        "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        # One to-do list, set whole by each call, whichever model is in use.
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        "CLAUDE_CODE_ENABLE_TASKS": "0",
    }
    env.pop("CLAUDE_CODE_RETRY_WATCHDOG", None)
    if provider.base_url or key:
        env = {name: value for name, value in env.items() if not _ROUTING.match(name)}
        # Without this, settings.json overrides the environment and a key can go to the wrong URL.
        env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"
        env["ANTHROPIC_BASE_URL"] = provider.base_url or "https://api.anthropic.com"
        env |= dict.fromkeys(_key_variables(provider), key or "none")  # a gateway may want none
        if provider.model:
            env |= {f"ANTHROPIC_DEFAULT_{a}_MODEL": provider.model for a in _MODEL_ALIASES}
    return env


def run_environment(spec: RunSpec, sandbox: SandboxLaunch | None) -> dict[str, str]:
    # A subagent's output is not streamed to us, so only the CLI can detect that it has stalled.
    env = {"CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS": str(round(spec.stall_after * 1000))}
    return {**env, **sandbox.env} if sandbox else env


def _key_variables(provider: Provider) -> tuple[str, ...]:
    """Variables for the key. A gateway gets both; Anthropic takes a bearer token for a login."""
    api_key, bearer = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"
    is_anthropic = urlsplit(provider.base_url).hostname in (None, "api.anthropic.com")
    if provider.auth == "auto":
        return (api_key,) if is_anthropic else (api_key, bearer)
    return (bearer,) if provider.auth == "bearer" else (api_key,)


def _model(provider: Provider) -> list[str]:
    return [f"--model={provider.model}"] if provider.model else []


def _denials(path: Path) -> list[str]:
    pattern = _pattern(path)
    return [f"{tool}({pattern}{below})" for tool in ("Read", "Edit") for below in ("", "/**")]


def _pattern(path: Path) -> str:
    return "/" + re.sub(r"([*?\[\]\\])", r"\\\1", str(path.resolve()))
