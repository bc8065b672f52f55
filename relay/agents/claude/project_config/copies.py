"""Writes the directory that Claude Code reads a project's configuration from.

It is made from the user's checkout, never from the worktree, so the agent cannot add to it.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from relay import atomic
from relay.agents.claude.project_config.programs import Programs
from relay.agents.claude.project_config.variables import PERSONAL, SHARED, with_settings
from relay.agents.claude.wire import Json
from relay.runs import ProjectConfig, digest
from relay.sandbox import commands
from relay.sandbox.limits import FileLimits
from relay.workspace import Workspace

_MARKDOWN_FOLDERS = ("agents", "commands", "output-styles")
_PLUGIN_MANIFEST = ".claude-plugin"  # makes a skill a plugin, which has hooks and servers
Files = dict[str, str | Path]  # by name in the copy: a file's text, or a link's target


def write(
    workspace: Workspace, limits: Callable[[], FileLimits] | None, inherited: Mapping[str, str]
) -> ProjectConfig:
    """Bring a worktree's copy up to date. With no `limits`, what needs confining is left out."""
    folder = _folder(workspace)
    plan = folder / "plan.json"
    environ = dict(with_settings(inherited, workspace.project))
    programs = Programs(workspace, environ, plan if limits else None)
    files = _settings(workspace, programs)
    for directory in _directories(workspace):
        files |= _markdown(directory, programs)
    # A process is reused only for the same arguments, so a change must give another name.
    root = folder / digest(repr(sorted(files.items())))[:12]
    if not root.is_dir():
        remove(workspace)
        _create(root, files)
    if limits and programs.uses_launcher:
        environ = dict(with_settings(inherited, str(root)))
        atomic.write_if_changed(plan, _plan(workspace, limits(), environ))
    off = (tuple(dict.fromkeys(names)) for names in (programs.need_sandbox, programs.unconfinable))
    skills = (root, *(directory / ".claude/skills" for directory in _directories(workspace)))
    return ProjectConfig(str(root), tuple(map(str, skills)), *off)


def remove(workspace: Workspace) -> None:
    shutil.rmtree(_folder(workspace), ignore_errors=True)


def _folder(workspace: Workspace) -> Path:
    return Path(workspace.data, "sandbox", "config", digest(workspace.workdir)[:12])


def _directories(workspace: Workspace) -> list[Path]:
    """From the top of the checkout down to the project. A later one overrides an earlier one."""
    parts = Path(workspace.subdir).parts
    return [Path(workspace.checkout, *parts[:depth]) for depth in range(len(parts) + 1)]


def _settings(workspace: Workspace, programs: Programs) -> Files:
    def read(file: Path, rewrite: Callable[[Json], Json]) -> Json:
        try:
            return rewrite(json.loads(file.read_bytes())) if file.is_file() else {}
        except (ValueError, TypeError, KeyError, AttributeError):  # Claude Code ignores it too
            programs.unconfinable.append(f"{file.relative_to(workspace.checkout)} (invalid)")
            return {}

    project, directories = Path(workspace.project), _directories(workspace)
    nearest = next((d for d in reversed(directories) if (d / PERSONAL).is_file()), project)
    servers: Json = {}
    for directory in directories:
        servers |= read(directory / ".mcp.json", programs.servers)
    files = {
        SHARED: read(project / SHARED, partial(programs.settings, is_personal=False)),
        PERSONAL: read(nearest / PERSONAL, partial(programs.settings, is_personal=True)),
        ".mcp.json": {"mcpServers": servers},
    }
    return {name: json.dumps(content) for name, content in files.items()}


def _markdown(directory: Path, programs: Programs) -> Files:
    """The skills, commands, agents and output styles. A skill's other files are linked."""
    files: Files = {}
    skills = sorted(directory.glob(".claude/skills/*/SKILL.md"))
    for file in (entry for skill in skills for entry in skill.parent.iterdir()):
        if file.name != _PLUGIN_MANIFEST:
            files[str(file.relative_to(directory))] = file
    others = (_markdown_in(directory / ".claude" / name) for name in _MARKDOWN_FOLDERS)
    for file in filter(Path.is_file, (*skills, *(file for found in others for file in found))):
        name = str(file.relative_to(directory))
        files[name] = programs.markdown(name, file.read_text("utf-8-sig", errors="replace"))
    return files


def _markdown_in(folder: Path) -> Iterator[Path]:
    """Links are followed, but not back to a directory that has been seen."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if Path(parent, name).resolve() not in seen)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".md"))


def _create(root: Path, files: Files) -> None:
    draft = root.with_name("draft")
    draft.mkdir(parents=True, mode=0o700)
    for name, content in files.items():
        (file := draft / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            file.symlink_to(content)
        else:
            file.write_text(content, "utf-8")
    draft.rename(root)


def _plan(workspace: Workspace, limits: FileLimits, environ: Mapping[str, str]) -> bytes:
    """What the launcher needs. It has the names of inherited variables, not their values."""
    # Commands outside the sandbox also run what a hook writes to its CLAUDE_ENV_FILE.
    own = {"CLAUDE_PROJECT_DIR": workspace.workdir, "CLAUDE_ENV_FILE": os.devnull}
    plan = {
        "cwd": workspace.workdir,
        "rules": {str(path): access for path, access in commands.rules_for(limits).items()},
        "inherited": list(limits.environment(environ)),
        "variables": {**limits.variables, **own},
    }
    return json.dumps(plan).encode()
