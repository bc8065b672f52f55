"""Reads and writes the YAML of rules. It is imported late, so a bot with no rules does without."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Any

import yaml

MAX_DEPTH = 20
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def load(text: str) -> dict[str, Any]:
    """The fields. Raises `ValueError`, with words for the user."""
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
                raise ValueError(f"YAML aliases, and nesting past {MAX_DEPTH}, are not read")
        found = yaml.load(text, _Loader) or {}  # noqa: S506
    except yaml.MarkedYAMLError as error:
        lines, at = text.split("\n"), error.context_mark or error.problem_mark
        near = lines[min(at.line, len(lines) - 1)].strip()[:80] if at else ""
        hint = "; use plain spaces, not tabs or wide ones" if re.search(r"[^\S \n]", text) else ""
        raise ValueError(f"bad YAML near {near!r}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(" ".join(str(error).split())) from None
    if not isinstance(found, dict):
        raise ValueError("write its fields as `name: value`, with an ASCII colon and a space")
    return found


def dump(fields: dict[str, Any]) -> str:
    return yaml.dump(fields, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1000)


def comments(text: str) -> dict[str, str]:
    """The YAML comments, by field. Loaders drop them, so they are read between the tokens."""
    if "#" not in text or not isinstance(root := yaml.compose(text, _Loader), yaml.MappingNode):
        return {}
    names = [(key.start_mark.line, str(key.value)) for key, _ in root.value]
    found: dict[str, str] = {}
    for token, following in pairwise(yaml.scan(text, _Loader)):
        gap = text[token.end_mark.index : following.start_mark.index]
        for line, between in enumerate(gap.split("\n"), token.end_mark.line):
            if comment := re.search("#.*", between):
                name = next((name for start, name in names if start >= line), "")
                found[name] = f"{found.get(name, '')}{comment[0]}\n"
    return found
