"""Compares two configs, and holds back the changes that need a restart."""

from __future__ import annotations

from collections.abc import Iterator

from bot.config import Config
from router.api import Section

# What the process has opened, connected or built from at start. Every other key is read at each
# use, or handed on by a listener of `ConfigWatcher`.
NEED_RESTART = (
    *("state_dir", "data_dir", "features", "memory", "temporal"),
    *("discord.token", "discord.proxy", "discord.timeout", "discord.silence"),
)


def in_force(running: Config, edited: Config) -> Config:
    """`edited`, with the running value of each key that needs a restart."""
    config = edited
    for key in NEED_RESTART:
        name, _, inner = key.partition(".")
        kept = getattr(running, name)
        if inner:
            kept = getattr(config, name).model_copy(update={inner: getattr(kept, inner)})
        config = config.model_copy(update={name: kept})
    # A project's paths and commands are meant for its host, so its whole section waits with it.
    names = {*running.projects, *edited.projects}
    moved = {name for name in names if running.project(name).host != edited.project(name).host}
    projects = {name: project for name, project in edited.projects.items() if name not in moved}
    projects |= {name: project for name, project in running.projects.items() if name in moved}
    if any(set(project.providers) - config.every_provider.keys() for project in projects.values()):
        # A section that waits names a provider that the edit removes.
        return config.model_copy(
            update={"projects": running.projects, "providers": running.providers}
        )
    return config.model_copy(update={"projects": projects})


def changed_keys(before: Config, after: Config) -> tuple[str, ...]:
    """The dotted keys whose values differ. A provider that comes or goes is one key."""
    keys = [key for key in _differences(before, after, "") if key not in ("projects", "providers")]
    old, new = ({one.name: one for one in config.providers} for config in (before, after))
    for name in old | new:
        if name in old and name in new:
            keys += _differences(old[name], new[name], f"providers.{name}.")
        else:
            keys.append(f"providers.{name}")
    if [name for name in old if name in new] != [name for name in new if name in old]:
        keys.append("providers")  # their order
    for name in before.projects | after.projects:
        keys += _differences(before.project(name), after.project(name), f"projects.{name}.")
    return tuple(keys)


def _differences(before: Section, after: Section, prefix: str) -> Iterator[str]:
    for name, value in before:
        if isinstance(value, Section):
            yield from _differences(value, getattr(after, name), f"{prefix}{name}.")
        elif value != getattr(after, name):
            yield prefix + name
