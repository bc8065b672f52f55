"""Finds spec-kit's files in a worktree, and adds those that are missing."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from relay.git.cli import UNATTENDED, Git
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.spec_kit import program
from relay.workspace import Workspace

# Where spec-kit puts each step's instructions for Claude: now, and in its earlier releases.
_LAYOUTS = (".claude/skills/speckit-{}/SKILL.md", ".claude/commands/speckit.{}.md")
_STEPS = ("specify", "plan", "tasks", "implement")
_INIT = ("init", "--here", "--force", "--integration=claude", "--script=sh", "--ignore-agent-tools")
_LISTED = ("--pathspec-from-file=-", "--pathspec-file-nul")


def instructions(workspace: Workspace) -> dict[str, str]:
    """The file with each step's instructions. Empty unless spec-kit is set up for Claude."""
    root = Path(workspace.workdir)
    for layout in _LAYOUTS:
        files = {step: layout.format(step) for step in _STEPS}
        if (root / ".specify").is_dir() and all((root / f).is_file() for f in files.values()):
            return files
    return {}


async def set_up(processes: Processes, git: Git, workspace: Workspace) -> None:
    """Add and commit what `specify init` writes. Existing files and other work stay as they are."""
    root = Path(workspace.workdir)
    if await git.maybe(root, "branch", "--show-current") != workspace.branch:
        raise HostError(f"The worktree has left its branch, {workspace.branch}.")
    with program.private_directory(workspace) as source:
        await program.run(processes, source, *_INIT)
        made = (file for top in (".specify", ".claude") for file in (source / top).rglob("*"))
        names = sorted(str(file.relative_to(source)) for file in made if file.is_file())
        for name in names:
            _create(root, name, source / name)
    tracked = await git.paths(root, "ls-tree", "-rz", "--name-only", "HEAD", "--", *names)
    if new := sorted(set(names) - set(tracked) - await git.ignored(root, names)):
        await git(root, "add", *_LISTED, names=new)
        await git(root, *UNATTENDED, "commit", "-m", "Set up spec-kit", *_LISTED, names=new)


def _create(root: Path, name: str, source: Path) -> None:
    """Copy `source` to `name`, unless that exists. No link is followed: the agent can make them."""
    *folders, file = Path(name).parts
    with ExitStack() as opened:
        parent = os.open(root, os.O_DIRECTORY)
        opened.callback(os.close, parent)
        for folder in folders:
            with suppress(FileExistsError):
                os.mkdir(folder, dir_fd=parent)
            try:
                parent = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            except OSError as error:
                raise HostError(f"Cannot write {name}: {folder} is a link or a file.") from error
            opened.callback(os.close, parent)
        with suppress(FileExistsError):  # linked whole, so a crash leaves no half of a file
            os.link(source, file, dst_dir_fd=parent)
