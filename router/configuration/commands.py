"""`!config` and `!overrides`, which show and change settings."""

from __future__ import annotations

import difflib
from contextlib import suppress
from typing import Literal, get_args

from relay.host import HostError
from relay.runs import Mode
from router.configuration import keys, overrides, parsing
from router.configuration.keys import SettingError
from router.configuration.notices import (
    OverrideList,
    SettingList,
    SettingRefused,
    SettingRow,
    SettingShown,
)
from router.model import grammar
from router.model.notices import Misused, Notice
from router.model.settings import LandingKind, ProjectSettings, Reviewer, Settings
from router.runtime.command import Command, MessageContext, is_users_own
from router.runtime.context import AppContext
from router.runtime.subcommands import Subcommand, Subcommands
from router.store.database import Transaction

# What `!config` may change. The other keys choose which machine and which of its files are used.
CHANGEABLE = (
    *("permission_mode", "providers", "reviewer", "worktree", "base", "python"),
    *("setup", "dev", "env_files", "load_check", "smoke_check", "deploy", "health_check"),
    *("observe_for", "check_timeout", "protected_paths", "enforce_limits", "landing"),
)
_FOR_NEW_ITERATIONS = ("worktree", "base")
_CHOICES = {
    "permission_mode": [mode.value for mode in Mode if mode is not Mode.UNRESTRICTED],
    "reviewer": list(get_args(Reviewer)),
    "landing": list(get_args(LandingKind)),
}
_BYPASS_WORDS = ("bypass", "dangerous", "skippermission", "yolo")


async def _on_config(ctx: MessageContext) -> None:
    branches = await _branches_if_needed(ctx)
    async with ctx.mark_handled() as tx:
        await tx.outbox.add(ctx.message.place, await _answer(ctx, tx, branches), ctx.message.user)


async def _branches_if_needed(ctx: MessageContext) -> tuple[str, ...]:
    """The branches that a new `base` must be among. None are known if the host is away."""
    request = parsing.parse(ctx.argument)
    is_base = request.value and _project_key(request.key, ctx.project) == "base"
    if is_base and ctx.binding and ctx.binding.project == ctx.project:
        with suppress(HostError):
            host = ctx.app.host_of(ctx.project, wait=False)
            return (await host.project_info(ctx.binding.path)).branches
    return ()


async def _answer(ctx: MessageContext, tx: Transaction, branches: tuple[str, ...]) -> Notice:
    app, project, request = ctx.app, ctx.project, parsing.parse(ctx.argument)
    if parsing.holds_secret(ctx.argument, app.mask):
        return SettingRefused("secret")
    if not ctx.argument.strip():
        rows = [await _row(app, tx, project, name) for name in ProjectSettings.model_fields]
        return SettingList(project, tuple(rows))
    if _asks_for_bypass(request):
        return SettingRefused("bypass")
    if (name := _project_key(request.key, project)) is None:
        return _no_such_key(app.settings, request.key)
    if request.value is None and not request.reset:
        return SettingShown("shown", project, await _row(app, tx, project, name))
    if ctx.inbox_message.confirmed:  # from a backlog or a restore: it may undo a later change
        return SettingRefused("replayed", name)
    if request.value is None:
        return await _reset(app, tx, project, name)
    text = parsing.value_for(name, request.value)
    if text and branches and text not in branches:
        return SettingRefused("choice", name, " | ".join(grammar.nearest(text, branches)))
    return await _change(app, tx, project, name, text)


async def _change(app: AppContext, tx: Transaction, project: str, name: str, text: str) -> Notice:
    if name not in CHANGEABLE:
        return SettingRefused("file_only", keys.of_project(project, name))
    try:
        await overrides.set_for_project(app, tx, project, {name: text})
    except SettingError:
        is_secret = app.mask(text) != text
        return SettingRefused("secret") if is_secret else _invalid(app.settings, name, text)
    row = await _row(app, tx, project, name)
    return SettingShown(
        "changed_for_new" if name in _FOR_NEW_ITERATIONS else "changed", project, row
    )


async def _reset(app: AppContext, tx: Transaction, project: str, name: str) -> Notice:
    was_set = await overrides.find(tx, key := keys.of_project(project, name))
    await overrides.remove(app, tx, key)
    return SettingShown(
        "reset" if was_set else "not_set", project, await _row(app, tx, project, name)
    )


async def _row(app: AppContext, tx: Transaction, project: str, name: str) -> SettingRow:
    key = keys.of_project(project, name)
    source: Literal["default", "file", "chat"] = "default"
    if name == "permission_mode" and not keys.value_of(app.settings, key):
        key = "claude.permission_mode"
    if await overrides.find(tx, key):
        source = "chat"
    elif keys.is_set(app.configured, key):
        source = "file"
    return SettingRow(name, app.mask(keys.value_of(app.settings, key)), source)


def _asks_for_bypass(request: parsing.ConfigRequest) -> bool:
    key, value = parsing.spelling(request.key), parsing.spelling(request.value or "")
    said = key + value if key.endswith("mode") else key
    return any(word in said for word in _BYPASS_WORDS)


def _project_key(typed: str, project: str) -> str | None:
    """The field of `ProjectSettings` that was typed, alone or as its full key."""
    short = parsing.spelling(typed.replace('"', ""))
    short = short.removeprefix(parsing.spelling(f"projects.{project}") + ".")
    return next((n for n in ProjectSettings.model_fields if parsing.spelling(n) == short), None)


def _no_such_key(settings: Settings, typed: str) -> SettingRefused:
    """Tell a key of the whole bot, which only the file sets, from a mistyped one."""
    last = typed.rpartition(".")[2]
    if last not in CHANGEABLE:
        for key in keys.outside_projects(settings):
            if parsing.spelling(key).endswith(f".{parsing.spelling(typed)}") or key == typed:
                return SettingRefused("file_only", key)
    close = difflib.get_close_matches(last[:100], ProjectSettings.model_fields, 1)
    close += [name for name in CHANGEABLE if last and last in name]
    return SettingRefused("unknown", typed[:100], close[0] if close else "")


def _invalid(settings: Settings, name: str, text: str) -> SettingRefused:
    """Say what the key takes. The error's own text is not shown, since it is in English."""
    kind = ProjectSettings.model_fields[name].annotation
    if name in _CHOICES:
        return SettingRefused("choice", name, " | ".join(_CHOICES[name]))
    if kind in (bool, float):
        return SettingRefused("boolean" if kind is bool else "duration", name)
    if len(text) > overrides.LONGEST_VALUE:
        return SettingRefused("too_long", name, str(overrides.LONGEST_VALUE))
    match name:
        case "providers":
            return SettingRefused("choice", name, " | ".join(settings.every_provider))
        case "base":
            return SettingRefused("branch", name)
        case "env_files":
            return SettingRefused("env_files", name)
        case "protected_paths":
            return SettingRefused("paths", name)
    return SettingRefused("invalid", name)


async def _on_overrides(ctx: MessageContext) -> None:
    """`!overrides` lists them, and `!overrides drop KEY` ends one."""
    subcommand = Subcommands(alone=("",), with_name=("drop",)).parse(ctx.argument)
    place = ctx.message.place
    async with ctx.mark_handled() as tx:
        current = await overrides.current(tx)
        named = [one for one in current if subcommand == Subcommand("drop", grammar.key(one.id))]
        if named and ctx.inbox_message.confirmed:
            await tx.outbox.add(place, SettingRefused("replayed", named[0].id))
        elif named:
            await overrides.drop(ctx.app, tx, named[0], place)
        elif subcommand == Subcommand(""):
            await tx.outbox.add(place, OverrideList(current))
        else:
            await tx.outbox.add(place, Misused("overrides"))


COMMANDS = (
    Command(
        "config",
        ("!config",),
        _on_config,
        "text",
        "project",
        is_users_own,
        holds_secret=parsing.holds_secret,
    ),
    Command("overrides", ("!overrides",), _on_overrides, "text", "nothing", is_users_own),
)
