"""The messages between router and worker: values as lines of JSON, sent in pieces."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, get_args, get_type_hints

from relay import host, repo, runs

PIECE = 256 * 1024  # characters; Temporal refuses a payload of 2 MB
OPENING = "opening"


@dataclass(frozen=True)
class RpcRequest:
    """One request about one job. Receiving it twice changes nothing."""

    job: str  # empty for a heartbeat
    router: str  # the router's id, new each time it starts
    is_kept: bool = False  # the job is a run that outlives its router
    line_id: str = ""  # names the line that `text` is a piece of: `OPENING`, or a reply's id
    at: int = 0
    text: str = ""
    read_from: int | None = None
    close: bool = False
    wait: float = 0  # seconds that the worker may wait for output
    limit: float = 0  # seconds after which the exchange is given up
    ticket: str = ""  # from the worker's latest response
    nonce: str = ""  # new each time that it is sent


@dataclass(frozen=True)
class RpcResponse:
    text: str = ""  # the next piece of the job's output
    is_lost: bool = False
    is_over: bool = False  # nothing more will come
    answers: str = ""  # the request's nonce
    next_ticket: str = ""
    is_stale: bool = False  # nothing was done: send it again with `next_ticket`


@dataclass(frozen=True)
class RpcCall:
    """A job's first line. `method` names a method of `Host` or `GitRepo`."""

    method: str
    arguments: dict[str, Any]
    key_variables: tuple[str, ...] = ()  # every provider's `api_key_env`


@dataclass(frozen=True)
class Refusal:
    text: str
    is_too_large: bool = False


def _records() -> dict[str, Any]:
    """The dataclasses that a run or a remote method can carry, at any depth, by name."""
    members = (*vars(host.Host).items(), *vars(repo.GitRepo).items())
    methods = (method for name, method in members if name in host.REMOTE_METHODS)
    hints = [hint for method in methods for hint in get_type_hints(method).values()]
    hints += [RpcCall, Refusal, *vars(runs).values()]
    found: dict[str, Any] = {}
    while hints:
        hints += get_args(hint := hints.pop())
        if isinstance(hint, type) and is_dataclass(hint) and hint.__name__ not in found:
            found[hint.__name__] = hint
            hints += get_type_hints(hint).values()
    return found


_KINDS = _records()


def dump(value: object) -> str:
    """Serialise `value` as one line of ASCII JSON, which can be split anywhere."""
    return json.dumps(_plain(value)) + "\n"


def load(line: str) -> Any:  # noqa: ANN401
    try:
        return _typed(json.loads(line))
    except (KeyError, TypeError) as error:
        fix = "Install the same release on the router and the worker."
        raise host.HostError(f"A message could not be read: {error}. {fix}") from None


def _plain(value: object) -> object:
    # Every class is named, because many of a run's events have the same fields, or none.
    match value:
        case runs.OutageKind() | runs.Mode():
            return {type(value).__name__: value.value}
        case bytes():
            return {"bytes": base64.b64encode(value).decode()}
        case tuple() | list():
            return [_plain(item) for item in value]
        case dict():
            return {"dict": _plain(tuple(value.items()))}
        case _ if is_dataclass(value):
            named = {f.name: _plain(getattr(value, f.name)) for f in fields(value)}
            return {type(value).__name__: named}
    return value


def _typed(plain: object) -> Any:  # noqa: ANN401
    match plain:
        case [*items]:
            return tuple(map(_typed, items))
        case {"OutageKind": name}:
            return runs.OutageKind(name)
        case {"Mode": name}:
            return runs.Mode(name)
        case {"bytes": text}:
            return base64.b64decode(text)
        case {"dict": pairs}:
            return dict(_typed(pairs))
        case dict():
            [(kind, named)] = plain.items()
            return _KINDS[kind](**{name: _typed(item) for name, item in named.items()})
    return plain
