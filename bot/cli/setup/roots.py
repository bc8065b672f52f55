"""The part of `init` that asks which folders hold the projects."""

from __future__ import annotations

import os
import re
from pathlib import Path

from bot.cli.setup.questions import ask, is_yes
from bot.render.catalogue import Catalogue

_USUAL_ROOTS = r"(projects?|work(space)?s?|code|src|dev(eloper)?|repos|git(hub)?|项目|代码)"


def ask_roots(translate: Catalogue) -> list[str]:
    """Ask until the folders look right, or the user answers `y` to keep those that did not."""
    likely = [str(path) for path in likely_roots(Path.home(), Path.cwd())]
    question = "\n" + translate("init.roots", likely=", ".join(likely))
    questioned: list[str] = []
    while typed := ask(question):
        if questioned and is_yes(typed):
            roots, problem = questioned, _create(translate, questioned)
        else:
            roots = _parse(typed) or likely
            problem = "\n".join(filter(None, (_problem_with(translate, root) for root in roots)))
        if not problem:
            return roots
        questioned = roots
        print(problem)
    return likely


def _parse(typed: str) -> list[str]:
    # A folder that is dragged into the terminal comes in quotes, or with its spaces escaped.
    names = (name.strip(" \"'“”").replace("\\ ", " ") for name in re.split("[,，]", typed))
    homed = (os.path.expanduser(re.sub("^～", "~", name)) for name in names if name)  # noqa: PTH111
    return [os.path.abspath(name) for name in homed]  # noqa: PTH100


def _problem_with(translate: Catalogue, root: str) -> str:
    """Why `root` is probably not what the user means. Empty if it looks right."""
    if not os.path.isdir(root):  # noqa: PTH112
        return translate("init.no_directory", path=root)
    if os.path.exists(Path(root, ".git")) and not any(Path(root).glob("*/.git")):  # noqa: PTH110
        return translate("init.is_project", path=root, parent=Path(root).parent)
    return ""


def _create(translate: Catalogue, roots: list[str]) -> str:
    """Create the missing folders. Return the reason if one cannot be created."""
    for root in roots:
        try:
            Path(root).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            return translate("init.not_created", path=root, why=error.strerror)
    return ""


def likely_roots(home: Path, here: Path) -> list[Path]:
    """Folders to suggest as project roots: those that hold a repository, or else `~/projects`.

    It tries the usual names in `home`, and the parent of the repository `here`. It never suggests
    `home` itself, because every folder in it would become a project.
    """
    usual = [path for path in sorted(home.glob("*")) if re.fullmatch(_USUAL_ROOTS, path.name, re.I)]
    if (here / ".git").exists() and here.parent.is_relative_to(home) and here.parent != home:
        usual.append(here.parent)
    found = [path for path in dict.fromkeys(usual) if any(path.glob("*/.git"))]
    return found or [home / "projects"]
