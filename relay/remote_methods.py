"""Lets each method of `Host` and `GitRepo` declare how it is called on another machine."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class RemoteMethod:
    repeatable: bool
    paths: tuple[str, ...]
    relative_paths: tuple[str, ...]


def remote(
    *, repeatable: bool, paths: tuple[str, ...], relative_paths: tuple[str, ...] = ()
) -> Callable[[F], F]:
    """Declare a method that a worker may be asked to run.

    `repeatable`: whether to call it again if the worker restarts before it has answered.
    `paths`: the arguments that the worker must find inside its own projects. Each is a path, a
    `Workspace` or a `RunSpec`. `relative_paths` are the same, but start at `workspace.workdir`.
    """

    def declare(method: F) -> F:
        arguments = inspect.signature(method).parameters
        if unknown := {*paths, *relative_paths} - arguments.keys():
            raise TypeError(f"{method.__qualname__} has no argument {sorted(unknown)}.")
        for name, argument in arguments.items():
            is_path = name in ("project", "cwd") or argument.annotation in ("Workspace", "RunSpec")
            if is_path and name not in paths:
                raise TypeError(f"Add `{name}` to the `paths` of {method.__qualname__}.")
        vars(method)["remote"] = RemoteMethod(repeatable, paths, relative_paths)
        return method

    return declare


def declarations(*protocols: type) -> dict[str, RemoteMethod]:
    """Every method's declaration, by name. Raises `TypeError` if a method has none."""
    found: dict[str, RemoteMethod] = {}
    for protocol in protocols:
        for name, method in inspect.getmembers(protocol, inspect.isfunction):
            if name.startswith("_"):
                continue
            if "remote" not in vars(method):
                raise TypeError(f"{method.__qualname__} needs @remote(repeatable=..., paths=...).")
            if name in found:
                raise TypeError(f"Two remote methods are called {name}.")
            found[name] = vars(method)["remote"]
    return found
