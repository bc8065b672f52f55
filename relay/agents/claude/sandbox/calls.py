"""Decides which tool calls of a sandboxed turn run unasked, and which never run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from relay.agents.claude.wire import Json, control_request, is_asked_by_rule
from relay.runs import CannotRun, Mode
from relay.sandbox.limits import FileLimits

CHECK = "sandbox-check:"  # begins the id of our request for the settings in force
NOT_STARTED = CannotRun("sandbox", "Claude Code started without its sandbox.")
HIDDEN = "{path} is outside the sandbox: it is private, or belongs to another project."
TOO_WIDE = "{path} includes private files. Search a directory inside the project."
_UNAVAILABLE = re.compile(r"sandbox required but unavailable:?\s*(.*)", re.I)
_FILE_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "LSP")
_SEARCH_TOOLS = ("Grep", "Glob")
_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path")


class SandboxedCalls:
    """One turn's view of the sandbox. With no `limits` there is none, and this allows nothing.

    A blanket `Bash` rule would not do in its place: that rule also holds in plan mode, and for the
    commands that the user's settings exclude from the sandbox.
    """

    def __init__(self, limits: FileLimits | None) -> None:
        self._limits = limits
        self._modes: dict[str, str] = {}  # the permission mode of each shell call
        self._waiting: dict[str, tuple[Json, bool]] = {}  # each request, and if it may run unasked

    def refusal(self, call: Json) -> str:
        """Why a call that is about to be made must not run, or "". File tools are not sandboxed."""
        tool, arguments, limits = call["tool_name"], call["tool_input"], self._limits
        if limits and tool == "Bash":
            self._modes[call["tool_use_id"]] = call.get("permission_mode", "")
        if not (limits and tool in (*_FILE_TOOLS, *_SEARCH_TOOLS)):
            return ""
        for path in _paths(tool, arguments, call["cwd"], limits.home):
            if not limits.can_read(path):
                return HIDDEN.format(path=path)
            if tool in _SEARCH_TOOLS and limits.hides_part_of(path):
                return TOO_WIDE.format(path=path)
        return ""

    def check(self, request_id: str, request: Json) -> Json | None:
        """For a command that may run unasked, the message that asks for the settings in force.

        They are read each time, because Claude Code follows edits of its settings files.
        """
        if request.get("subtype") != "can_use_tool":
            return None
        is_editing = self._modes.pop(request.get("tool_use_id", ""), "") == Mode.EDIT
        may_run = is_editing and not request["input"].get("dangerouslyDisableSandbox")
        # For a list or a pipeline, the request does not say whether an `ask` rule has matched.
        is_compound = request.get("decision_reason_type") == "subcommandResults"
        if request["tool_name"] != "Bash" or not (may_run or is_compound):
            return None
        self._waiting[request_id] = request, may_run
        return control_request("get_settings", CHECK + request_id)

    def checked(self, reply: Json) -> tuple[str, Json, bool]:
        """The request that `check` held, after its id, and whether its command will be confined."""
        request_id = reply["request_id"].removeprefix(CHECK)
        request, may_run = self._waiting.pop(request_id)
        command = request["input"]["command"]
        match reply.get("response"):
            case {"effective": {"permissions": {"ask": [*rules]}}}:
                if rule := next((one for one in rules if _may_ask(one, command)), None):
                    request |= {"matched_ask_rule": rule}
        if not may_run or is_asked_by_rule(request):
            return request_id, request, False
        match reply.get("response"):
            case {"effective": {"sandbox": {"enabled": True, "failIfUnavailable": True} as found}}:
                excluded = found.get("excludedCommands", [])
                return request_id, request, not any(_may_match(one, command) for one in excluded)
        return request_id, request, False


def allowed(request: Json) -> Json:
    return {"behavior": "allow", "updatedInput": request["input"]}


def start_failure(text: str) -> CannotRun | None:
    """The fault, if `text` is Claude Code's refusal to start without its sandbox."""
    found = _UNAVAILABLE.search(text)
    return CannotRun("sandbox", found[1] or found[0]) if found else None


def _may_ask(rule: str, command: str) -> bool:
    """Whether an `ask` rule's words occur anywhere in a command. It errs towards yes."""
    if not (found := re.fullmatch(r"Bash\((.*?)(:\*)?\)", rule, re.S)):
        return False
    words = _unquoted(found[1]).removesuffix(" *")
    ending = "" if words.endswith("*") else "[ ;&|)<>`]*"
    return fnmatchcase(f" {_unquoted(command)} ", f"*[ ;&|(`]{words.replace('[', '[[]')}{ending}")


def _unquoted(command: str) -> str:
    return " ".join(re.sub(r"""\\\n|["'\\]""", "", command).split())


def _may_match(pattern: str, command: str) -> bool:
    """Whether an exclusion could apply. It errs towards yes, which only means asking."""
    program = re.split(r"[\s:*]", pattern.strip(), maxsplit=1)[0]
    return bool(re.search(rf"(?<![\w-]){re.escape(program)}", _unquoted(command)))


def _paths(tool: str, arguments: Json, cwd: str, home: Path) -> Iterator[Path]:
    def absolute(name: str, start: Path) -> Path:
        name = name.strip().replace("\0", "")
        return home / name[2:] if name.partition("/")[0] == "~" else start / name

    given = next((str(arguments[key]) for key in _PATH_KEYS if arguments.get(key)), "")
    path = absolute(given, Path(cwd))
    if tool == "Glob":  # its pattern may begin with a path of its own
        fixed = re.split(r"[*?\[{]", str(arguments.get("pattern", "")), maxsplit=1)[0]
        path = absolute(fixed[: fixed.rfind("/") + 1], path)
    yield path
    yield Path(os.path.normpath(path))  # the tools drop `..` before they follow links
