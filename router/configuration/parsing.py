"""Reads what follows `!config`. A key is matched leniently, and a command stays as it was typed."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from relay.masking import HIDDEN, Mask
from relay.secrets.command_values import secrets_in
from router.configuration import keys
from router.model import grammar
from router.model.settings import ProjectSettings

_RESET_VERBS = ("reset", "drop", "unset", "重置", "恢复", "恢復")
_RESET_VALUES = ("default", "reset", "默认", "默認", "预设", "預設")
_BOOLEANS = dict.fromkeys(("开", "開", "开启", "打开", "是"), "true") | dict.fromkeys(
    ("关", "關", "关闭", "否"), "false"
)
_PLAIN_SPACES = str.maketrans("\u00a0\u3000", "  ")  # a shell does not split words at these
_KEY_AND_VALUE = re.compile(r"([^\s=＝:：]*)\s*[=＝:：]?(.*)", re.S)
_IN_CODE = re.compile(
    r"```(?:[\w+-]*\n)?((?:(?!```).)*)```|``((?:(?!``).)+)``|`([^`]+)`|｀([^｀]+)｀", re.S
)
_QUOTED = r"\"([^\"]*)\"|'([^']*)'|“([^”]*)”|‘([^’]*)’|「([^」]*)」"
_ITEM = re.compile(_QUOTED + r"|([^\s,，、]+)")
_SECRET_KEY = re.compile(r"(token|secret|passw(or)?d|api_?key|(^|[._])key|proxy|密码|密钥|令牌)$")


@dataclass(frozen=True)
class ConfigRequest:
    key: str = ""  # in the file's spelling; empty to show every setting
    value: str | None = None  # as typed; None to show or to reset
    reset: bool = False


def parse(argument: str) -> ConfigRequest:
    key, value = _split(argument.replace("\r\n", "\n"))
    if key in _RESET_VERBS and value:
        return ConfigRequest(_split(value)[0], reset=True)
    if key == "set" and value:
        key, value = _split(value)
    if grammar.fold(value) in _RESET_VALUES:
        return ConfigRequest(key, reset=True)
    return ConfigRequest(key, value or None)


def spelling(key: str) -> str:
    """A comparison key, in which `load-check`, `loadCheck` and `load_check` are equal."""
    return re.sub(r"[_-]", "", grammar.key(key))


def value_for(name: str, typed: str) -> str:
    """The text of a project's setting, without the code block or the quotes round all of it."""
    in_code = _IN_CODE.fullmatch(typed)
    text = _matched(in_code).strip() if in_code else typed.translate(_PLAIN_SPACES)
    if keys.is_list(ProjectSettings, name):
        items = text[1:-1] if re.fullmatch(r"[\[［【].*[\]］】]", text, re.S) else text
        return keys.as_text([_narrow(one) for one in map(_matched, _ITEM.finditer(items)) if one])
    if not in_code and (quoted := re.fullmatch(_QUOTED, text)):
        text = _matched(quoted)
    if ProjectSettings.model_fields[name].annotation is bool:
        return _BOOLEANS.get(word := grammar.fold(text), word)
    return _narrow(text) if name in ("base", "python") else text


def holds_secret(argument: str, mask: Mask) -> bool:
    """Whether the argument sets a secret key, or has a secret in it."""
    request = parse(argument)
    text = unicodedata.normalize("NFKC", argument)
    return (
        bool(request.value and _SECRET_KEY.search(request.key))
        or HIDDEN in mask(argument) + mask(text)
        or bool(secrets_in(text))
    )


def _narrow(name: str) -> str:
    """A name that was typed in full-width letters, in ASCII. One with Chinese in it is kept."""
    narrow = unicodedata.normalize("NFKC", name)
    return narrow if narrow.isascii() else name


def _split(text: str) -> tuple[str, str]:
    found = _KEY_AND_VALUE.fullmatch(text.strip())
    assert found
    return grammar.key(found[1]).replace("。", "."), found[2].strip()


def _matched(found: re.Match[str]) -> str:
    """The group of the alternative that matched."""
    return found[found.lastindex or 0]
