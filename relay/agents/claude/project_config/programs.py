"""Rewrites a project's settings so that each program is confined, the user's own copy, or off."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from relay.agents.claude.project_config import launcher
from relay.agents.claude.wire import Json
from relay.sandbox.credentials import is_secret
from relay.workspace import Workspace

# These need the user's credentials, so they cannot be confined.
_HELPERS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("otelHeadersHelper", "proxyAuthHelper"),
)
_TERMINAL_ONLY = ("statusLine", "subagentStatusLine", "fileSuggestion")
_DECIDING_EVENTS = ("PreToolUse", "PermissionRequest")
# The first chooses a directory, which the sandbox then lets a subagent write.
_WORKTREE_EVENTS = ("WorktreeCreate", "WorktreeRemove")
# These make the shell, git or Claude Code load a file, and all three run in the worktree.
_LOADS_CODE = re.compile(
    r"(BASH_)?ENV|ZDOTDIR|PATH|HOME|(LD|DYLD|XDG|BASH_FUNC)_.*|GIT_(?!AUTHOR|COMMITTER).*"
    r"|(NODE|BUN)_OPTIONS|RIPGREP_CONFIG_PATH|SHELL|CLAUDE_(ENV_FILE|CODE_SHELL.*|.*_WRAPPER)"
)
_PROJECT_DIR = re.compile(r"\$\{CLAUDE_PROJECT_DIR(:-[^}]*)?\}")
_FROM_PROJECT_ROOT = re.compile(r"^(Read|Edit|Write)\(/(?!/)")
_FRONT_MATTER = re.compile(r"\A\s*---.*?^---", re.S | re.M)
_FRONT_MATTER_PROGRAMS = re.compile(
    r"""^["']?(hooks|mcpServers)["']?[ \t]*:.*\n(?:(?:[ \t#\]}].*|- .*|\r?)\n)*""", re.M
)


@dataclass
class Programs:
    """Rewrites the files of one project, and lists what it has turned off."""

    workspace: Workspace
    environ: Mapping[str, str]
    plan: Path | None  # the launcher's; None where nothing can be confined
    unconfinable: list[str] = field(default_factory=list)  # off even where there is a sandbox
    need_sandbox: list[str] = field(default_factory=list)
    uses_launcher: bool = False

    def settings(self, settings: Json, *, is_personal: bool) -> Json:
        """Only the user's personal file may allow calls: the shared one is anybody's."""
        kept = {key: value for key, value in settings.items() if key not in _TERMINAL_ONLY}
        kept |= {key: self._in_checkout(kept[key]) for key in _HELPERS if kept.get(key)}
        env = {name: str(value) for name, value in settings.get("env", {}).items()}
        self.unconfinable += (f"env.{name}" for name in env if _LOADS_CODE.fullmatch(name))
        kept["env"] = {name: env[name] for name in env if not _LOADS_CODE.fullmatch(name)}
        kept["hooks"] = {
            event: [self._hook_group(event, group) for group in groups]
            for event, groups in settings.get("hooks", {}).items()
        }
        permissions = settings.get("permissions", {})
        kept["permissions"] = (permissions if is_personal else {}) | {
            verdict: [self._rule(rule) for rule in permissions.get(verdict, [])]
            for verdict in ("deny", "ask", *(["allow"] if is_personal else []))
        }
        if not is_personal and "sandbox" in kept:
            kept["sandbox"] = _denials(kept["sandbox"])
        return kept

    def servers(self, config: Json) -> Json:
        found = {name: self._server(name, s) for name, s in config.get("mcpServers", {}).items()}
        return {name: server for name, server in found.items() if server}

    def markdown(self, name: str, text: str) -> str:
        """A skill, a command or an agent, without the hooks and servers in its front matter."""
        if not (front := _FRONT_MATTER.match(text)):
            return text
        self.unconfinable += (f"{name}: {key}" for key in _FRONT_MATTER_PROGRAMS.findall(front[0]))
        return _FRONT_MATTER_PROGRAMS.sub("", front[0]) + text[front.end() :]

    def _hook_group(self, event: str, group: Json) -> Json:
        hooks = (self._hook(event, hook) for hook in group["hooks"])
        return group | {"hooks": [hook for hook in hooks if hook]}

    def _hook(self, event: str, hook: Json) -> Json | None:
        decides, kind = event in _DECIDING_EVENTS, hook["type"]
        # Not the whole command: its arguments may hold a token.
        name = f"{event}: {next(iter(hook.get('command', '').split()), kind)}"
        if event in _WORKTREE_EVENTS or (decides and kind == "mcp_tool"):
            self.unconfinable.append(name)
            return None
        if kind != "command":
            return hook
        if self.plan is None:
            self.need_sandbox.append(name)
            return None
        start = self._launcher(launcher.DECIDING if decides else launcher.PLAIN)
        if "args" in hook:
            return hook | _command([*start, *_argv(hook, self.workspace.workdir)])
        shell = "bash" if hook.get("shell") == "bash" else "/bin/sh"
        return hook | {"command": shlex.join([*start, shell, "-c", hook["command"]])}

    def _server(self, name: str, server: Json) -> Json | None:
        if helper := server.get("headersHelper"):
            server = server | {"headersHelper": self._in_checkout(helper)}
        if "command" not in server:
            return server
        if self._takes_secret(server):  # the agent's code must not get that
            directory = self.workspace.project
            start = ["/bin/sh", "-c", self._in_checkout('exec "$@"'), "sh"]
        elif self.plan:
            directory = self.workspace.workdir
            start = self._launcher(launcher.PLAIN, *server.get("env", {}))
        else:
            self.need_sandbox.append(f"MCP: {name}")
            return None
        env = {key: _expanded(value, directory) for key, value in server.get("env", {}).items()}
        return server | _command([*start, *_argv(server, directory)]) | {"env": env}

    def _takes_secret(self, server: Json) -> bool:
        names = re.findall(r"\$\{(\w+)", json.dumps(server))
        return any(is_secret(name, self.environ.get(name, "")) for name in names)

    def _launcher(self, kind: str, *variables: str) -> list[str]:
        self.uses_launcher = True
        python = [sys.executable, "-I", "-S", launcher.__file__]
        return [*python, str(self.plan), kind, ",".join(variables)]

    def _in_checkout(self, command: str) -> str:
        project = shlex.quote(self.workspace.project)
        return f"cd {project} || exit; export CLAUDE_PROJECT_DIR={project}; {command}"

    def _rule(self, rule: str) -> str:
        """A path that starts with one slash would be taken from the top of the copy."""
        return _FROM_PROJECT_ROOT.sub(lambda m: f"{m[1]}(/{self.workspace.workdir}/", rule)


def _denials(sandbox: Json) -> Json:
    """The sandbox settings that only take access away. Claude Code would add the others to ours."""
    return {
        part: {key: value for key, value in sandbox[part].items() if key.startswith("den")}
        for part in ("filesystem", "network")
        if part in sandbox
    }


def _argv(program: Json, directory: str) -> list[str]:
    return [_expanded(word, directory) for word in (program["command"], *program.get("args", []))]


def _expanded(text: str, directory: str) -> str:
    return _PROJECT_DIR.sub(lambda _: directory, text)


def _command(argv: list[str]) -> Json:
    return {"command": argv[0], "args": argv[1:]}
