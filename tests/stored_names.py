"""Lists every name under which something is stored: tags, columns, JSON keys and fixed values.

`python -m tests.stored_names` adds the new ones to stored_names.txt. It never removes one.
"""

import dataclasses
import enum
import importlib
import pkgutil
import typing
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

import router
from router.features.delivery.store import Merge
from router.model import events, notices
from router.store.table import Table

FILE = Path(__file__).with_suffix(".txt")


def recorded():
    lines = (line.partition(": ") for line in FILE.read_text().splitlines())
    return {(root, name) for root, _, names in lines for name in ("", *names.split())}


def current():
    for module in pkgutil.walk_packages(router.__path__, "router."):
        importlib.import_module(module.name)
    roots = {f"notice {tag}": kind for tag, kind in notices.BY_TAG.items()}
    roots |= {f"event {tag}": kind for tag, kind in events.BY_TAG.items()}
    roots |= {f"table {table.name}": table.record for table in Table.__subclasses__()}
    roots["change merge"] = Merge
    return {(root, name) for root, kind in roots.items() for name in ("", *_names(kind, ""))}


def _names(kind, path):
    if typing.get_origin(kind) is typing.Literal:
        yield from (f"{path}={value}" for value in typing.get_args(kind))
    elif typing.get_origin(kind):
        for argument in typing.get_args(kind):
            yield from _names(argument, path)
    elif not isinstance(kind, type):
        return
    elif issubclass(kind, enum.Enum):
        yield from (f"{path}={member.value}" for member in kind)
    elif dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel):
        hints = typing.get_type_hints(kind, include_extras=True)
        is_model = issubclass(kind, BaseModel)
        for name in kind.model_fields if is_model else (f.name for f in dataclasses.fields(kind)):
            extras = getattr(hints[name], "__metadata__", ())
            aliases = (
                extra.serialization_alias for extra in extras if isinstance(extra, FieldInfo)
            )
            inner = f"{path}.{next(filter(None, aliases), name)}".lstrip(".")
            yield inner
            yield from _names(hints[name], inner)


if __name__ == "__main__":
    known = sorted(current() | (recorded() if FILE.exists() else set()))
    by_root = {root: [name for r, name in known if r == root and name] for root, _ in known}
    FILE.write_text("".join(f"{root}: {' '.join(names)}\n" for root, names in by_root.items()))
