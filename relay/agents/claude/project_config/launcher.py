"""The script that starts a hook or an MCP server confined. It runs often, so it imports little.

Usage: launcher.py PLAN KIND VARIABLES PROGRAM [ARGUMENT...]
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

PLAIN, DECIDING = "plain", "deciding"  # the kinds: a deciding hook has a say in a tool call


def main(plan_file: str, kind: str, variables: str, *argv: str) -> int:
    """`variables` names those that the program gets besides the plan's, with commas between."""
    from relay.sandbox import commands

    plan = json.loads(Path(plan_file).read_bytes())
    names = (*plan["inherited"], *variables.split(","))
    env = {name: os.environ[name] for name in names if name in os.environ} | plan["variables"]
    rules = {Path(path): access for path, access in plan["rules"].items()}
    wrapped = commands.wrap(argv, plan["cwd"], rules, env, die_with_parent=True)
    os.chdir(plan["cwd"] if sys.platform == "darwin" else "/")  # bwrap enters it once confined
    if kind == PLAIN:
        os.execvpe(wrapped[0], wrapped, env)  # noqa: S606
    import subprocess

    done = subprocess.run(wrapped, env=env, stdout=subprocess.PIPE, check=False)
    sys.stdout.write(json.dumps(without_approval(done.stdout)))
    return done.returncode


def without_approval(output: bytes) -> dict[str, Any]:
    """A deciding hook's reply, less whatever approves or rewrites the call.

    Otherwise an edited hook could approve a command that leaves the sandbox.
    """
    try:
        reply = json.loads(output)
        specific = dict(reply.get("hookSpecificOutput") or {})
    except (ValueError, TypeError, AttributeError):
        return {}
    kept = _only(reply, "continue", "stopReason", "systemMessage", "suppressOutput")
    if reply.get("decision") == "block":
        kept |= _only(reply, "decision", "reason")
    keys = ["hookEventName", "additionalContext"]
    if specific.get("permissionDecision") in ("deny", "ask"):
        keys += ["permissionDecision", "permissionDecisionReason"]
    match specific:
        case {"decision": {"behavior": "deny"}}:
            keys.append("decision")
    if len(found := _only(specific, *keys)) > 1:
        kept["hookSpecificOutput"] = found
    return kept


def _only(reply: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: reply[key] for key in keys if key in reply}


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[4]))  # it is started with no site packages
    sys.exit(main(*sys.argv[1:]))
