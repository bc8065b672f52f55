"""Commands from a Makefile's targets, for what the other manifests leave open."""

from __future__ import annotations

import re

from relay.manifests.folder import Folder
from relay.manifests.proposal import SuggestedSettings

_RULE = re.compile(
    r"^([\w.][\w./ -]*?) *::?(?![:=])([^\n=]*)$((?:\n\t.*|\n#.*|\n(?=\n*\t))*)", re.M
)
# What never ends, needs a terminal or a service, or reaches outside the worktree.
_UNFIT = re.compile(
    r"\b(sudo|docker|podman|kubectl|ssh|brew|apt|apt-get|deploy|publish|push|watch|entr|read)\b"
    r"|pre-commit install|git config"
)
_PROGRAM = re.compile(r"^\t[@+-]*([a-z][\w+-]*)(?= |$)", re.M)
_SHELL_WORDS = ("cd", "for", "if", "while", "case", "set", "export", "exit", "source", "exec")


def propose(folder: Folder, has_venv: bool) -> SuggestedSettings:
    text = next(filter(None, map(folder.text, ("GNUmakefile", "makefile", "Makefile"))), "")
    rules = {
        target: (needs.partition("#")[0].split(), recipe)
        for targets, needs, recipe in _RULE.findall(text.replace("\\\n", " "))
        for target in targets.split()
    }
    if rules and not folder.is_installed("make"):
        return SuggestedSettings(missing=("make",))
    make = 'PATH="$PWD/.venv/bin:$PATH" make' if has_venv else "make"

    def first(*targets: str, having: str = "") -> str:
        for target in targets:
            recipe = _recipes(rules, target)
            programs = {*_PROGRAM.findall(recipe)} - {*_SHELL_WORDS}
            can_run = all(
                folder.is_installed(p) or (has_venv and p.startswith("py")) for p in programs
            )
            if recipe.strip() and having in recipe and can_run and not _UNFIT.search(recipe):
                return f"{make} {target}"
        return ""

    dev = first("dev", "serve", "run", having="PORT")
    return SuggestedSettings(
        first("setup", "deps", "bootstrap"),  # never `install`, which writes to the system
        first("build", "all"),
        first("test", "tests", "check"),
        dev and f"{dev} PORT=$PORT",
    )


def _recipes(rules: dict[str, tuple[list[str], str]], target: str) -> str:
    """The recipes of a target and of all that it depends on."""
    targets = [target] if target in rules else []
    for one in targets:
        targets += [n for n in dict.fromkeys(rules[one][0]) if n in rules and n not in targets]
    return "".join(rules[one][1] for one in targets)
