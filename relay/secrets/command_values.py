"""Picks the secrets out of a shell command."""

from __future__ import annotations

import re

from relay.secrets import env_values

_VALUE = r"""("[^"]*"|'[^']*'|[^\s`"']+)"""
# `NAME=value`, `--name=value` or `--name value`. The name says whether it is a secret.
_NAMED = re.compile(rf"(?:(?<![\w-])-{{0,2}}(\w[\w-]{{0,80}})=|--(\w[\w-]{{0,80}}) +(?!-)){_VALUE}")
_BEFORE_PASSWORD = (
    r"""(?<!\S)(?:-u|--user)[ =]['"]?[^\s:'"]{1,80}:""",  # curl's
    r"\bsshpass +-p *",
    r"\b(?:mysql|mariadb)\w{0,10} [^;&|\n]{0,200}?(?<!\S)-p",
    r"(?i:authorization: *(?:bearer|basic|token) +|-(?:key|token): *)",
    r":_(?:authToken|auth|password) +",  # npm config set
)
_PASSWORD = re.compile(f"(?:{'|'.join(_BEFORE_PASSWORD)}){_VALUE}")


def secrets_in(command: str) -> set[str]:
    """The values of variables, options and headers that would be secrets in an env file."""
    lines = [f"{variable or option}={value}" for variable, option, value in _NAMED.findall(command)]
    lines += [f"PASSWORD={value}" for value in _PASSWORD.findall(command)]
    return {secret for line in lines for secret in env_values.secrets_in(line)}
