"""Finds out whether a prompt already stands in a session.

Claude Code does not drop a message that is sent twice, and its echo proves nothing, so after an
interruption its transcript is the only witness. That is an internal format, read nowhere else.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def holds(env: Mapping[str, str], session: str, prompt_id: str) -> bool:
    home = Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))
    for file in home.glob(f"projects/*/{session}.jsonl"):
        with file.open("rb") as lines:
            if any(prompt_id.encode() in line and _is_prompt(line, prompt_id) for line in lines):
                return True
    return False


def _is_prompt(line: bytes, prompt_id: str) -> bool:
    with suppress(ValueError):  # the last line may be cut short
        match json.loads(line):
            case {"type": "user", "uuid": found} | {"attachment": {"source_uuid": found}}:
                return bool(found == prompt_id)
    return False
