"""Commands for a Python project. uv, poetry or pip installs it into `.venv`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from relay.manifests import python_commands
from relay.manifests.folder import Document, Folder
from relay.manifests.proposal import SuggestedSettings

_REQUIREMENTS = r"requirements\.txt|requirements/(base|common)\.txt"
_FOR_TESTS = (
    r"requirements[-_./](dev|develop|development|local|tests?|testing)\.txt"
    r"|(dev|tests?)[-_/]requirements\.txt"
)
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_NEWEST_MINOR = 20


@dataclass(frozen=True)
class _Install:
    command: str
    packages: set[str]  # those that the manifests name
    venv: str = ".venv"


def propose(folder: Folder) -> SuggestedSettings | None:
    pyproject = folder.document("pyproject.toml")
    is_declared = "project" in pyproject or "poetry" in pyproject["tool"]
    has_lists = folder.has("setup.py", "uv.lock") or folder.matching(
        f"{_REQUIREMENTS}|{_FOR_TESTS}"
    )
    if not (is_declared or has_lists or "pytest" in pyproject["tool"]):
        return None
    wants_pytest = python_commands.needs_pytest(folder)
    if (root := _uv_root(folder)) and folder.is_installed("uv"):
        install = _with_uv(folder, root, wants_pytest)
    elif folder.has("poetry.lock") and folder.is_installed("poetry"):
        install = _with_poetry(folder, wants_pytest)
    elif pyproject["tool"]["uv"]["sources"].names:  # pip would fetch other packages of those names
        return SuggestedSettings(missing=("uv.lock" if folder.is_installed("uv") else "uv",))
    elif python := _interpreter(folder):
        install = _with_pip(folder, python, wants_pytest)
    else:
        return SuggestedSettings(missing=(f"python{_wanted_version(folder) or 3} (venv)",))
    python = shlex.quote(f"{install.venv}/bin/python")
    return SuggestedSettings(
        install.command,
        python_commands.load_check(folder, python, _is_package(folder)),
        python_commands.smoke_check(folder, python, install.packages, _is_package(folder)),
        python_commands.dev(folder, python, install.packages),
    )


def _uv_root(folder: Folder) -> Folder | None:
    """The folder of the `uv.lock` that covers this project."""
    if folder.has("uv.lock"):
        return folder
    for above in folder.upwards():
        member = f'= "{folder.relative_to(above)}" }}'
        if above.has("uv.lock") and member in above.text("uv.lock"):
            return above
    return None


def _with_uv(folder: Folder, root: Folder, wants_pytest: bool) -> _Install:
    pyproject = folder.document("pyproject.toml")
    command, packages = "uv sync --frozen", _names(pyproject["project"]["dependencies"].texts)
    groups, extras = _groups(pyproject), _extras(pyproject)
    if group := _for_tests(groups):
        is_default = group == "dev" and "default-groups" not in pyproject["tool"]["uv"]
        command += "" if is_default else f" --group {shlex.quote(group)}"
        packages |= _names(groups[group])
    if "pytest" not in packages and (extra := _for_tests(extras)):
        command += f" --extra {shlex.quote(extra)}"
        packages |= _names(extras[extra])
    if "pytest" not in packages and root is not folder:
        shared = _names(_groups(root.document("pyproject.toml")).get("dev", []))
        command += " --all-packages" if "pytest" in shared else ""
        packages |= shared & {"pytest"}
    venv = ".venv" if root is folder else f"{root.relative_to(folder)}/.venv"
    if wants_pytest and "pytest" not in packages:
        command += f" && uv pip install --python {shlex.quote(venv)} pytest"
    return _Install(command, packages | ({"pytest"} if wants_pytest else set()), venv)


def _with_poetry(folder: Folder, wants_pytest: bool) -> _Install:
    pyproject = folder.document("pyproject.toml")
    poetry, groups = pyproject["tool"]["poetry"], _groups(pyproject)
    packages = _names([*pyproject["project"]["dependencies"].texts, *poetry["dependencies"].names])
    command = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
    if not _is_package(folder):
        command += " --no-root"
    if group := _for_tests(groups):
        is_optional = poetry["group"][group]["optional"].value
        command += f" --with {shlex.quote(group)}" if is_optional else ""
        packages |= _names(groups[group])
    if "pytest" not in packages and (extra := _for_tests(extras := _extras(pyproject))):
        command += f" --extras {shlex.quote(extra)}"
        packages |= _names(extras[extra])
    if wants_pytest and "pytest" not in packages:
        command += " && .venv/bin/python -m pip install pytest"
    return _Install(command, packages | ({"pytest"} if wants_pytest else set()))


def _with_pip(folder: Folder, python: str, wants_pytest: bool) -> _Install:
    pyproject = folder.document("pyproject.toml")
    lists = folder.matching(_REQUIREMENTS)[:1] + folder.matching(_FOR_TESTS)[:3]
    listed = [line for name in lists for line in _requirements(folder, name)]
    needed = pyproject["project"]["dependencies"].texts
    needed += _poetry_requirements(pyproject["tool"]["poetry"]["dependencies"])
    packages = _names(listed + needed)
    extras, groups = _extras(pyproject), _groups(pyproject)
    extra = _for_tests(extras)
    packages |= _names(extras.get(extra, []))
    more = [] if "pytest" in packages else groups.get(_for_tests(groups), [])
    if not _is_package(folder):
        more = [*([] if lists else needed), *extras.get(extra, []), *more]
    elif not any(re.match(r"(-e |--editable )?\.(/|\[|$)", line) for line in listed) or extra:
        more = ["-e", f".[{extra}]" if extra else ".", *more]
    if wants_pytest and "pytest" not in packages | _names(more):
        more = [*more, "pytest"]
    arguments = [word for name in lists for word in ("-r", name)]
    # pip refuses a package without a hash beside those that have one.
    steps = [arguments, more] if any("--hash" in line for line in listed) else [arguments + more]
    installs = (f".venv/bin/python -m pip install {shlex.join(step)}" for step in steps if step)
    return _Install(" && ".join([f"{python} -m venv .venv", *installs]), packages | _names(more))


def _is_package(folder: Folder) -> bool:
    """Whether the project itself can be installed. Many applications only list what they need."""
    pyproject = folder.document("pyproject.toml")
    tool = pyproject["tool"]
    if tool["uv"]["package"].value is False or tool["poetry"]["package-mode"].value is False:
        return False
    if "setup(" in folder.text("setup.py"):
        return True
    has_layout = (
        python_commands.own_package(folder)
        or "packages" in tool["poetry"]
        or {"setuptools", "hatch", "flit", "maturin"} & set(tool.names)
        or (
            "setuptools" in pyproject["build-system"]["build-backend"].text
            and folder.matching(r"src/.*\.py")
        )
    )
    is_declared = "project" in pyproject or "poetry" in tool
    is_in_src = not folder.has("uv.lock") and folder.matching(r"src/\w+/__init__\.py")
    return is_declared and bool(has_layout if "build-system" in pyproject else is_in_src)


def _wanted_version(folder: Folder) -> str:
    """The lowest version of Python that the project takes, such as "3.12", if it says."""
    pyproject = folder.document("pyproject.toml")
    poetry = pyproject["tool"]["poetry"]["dependencies"]["python"]
    wanted = pyproject["project"]["requires-python"].text or poetry.text
    return lowest[1] if (lowest := re.search(r"(?:[>~=]=|[\^~])\s*(3\.\d\d?)", wanted)) else ""


def _interpreter(folder: Folder) -> str:
    lowest = int(_wanted_version(folder).partition(".")[2] or 0)
    names = ("python3", *(f"python3.{minor}" for minor in range(max(lowest, 8), _NEWEST_MINOR)))
    return next((name for name in names if folder.python_version(name) >= (3, lowest)), "")


def _requirements(folder: Folder, name: str) -> list[str]:
    """The lines of a requirements file, and of those that it includes directly."""
    lines = [line.strip() for line in folder.text(name).splitlines()]
    included = [line[2:].strip() for line in lines if line.startswith("-r")][:5]
    texts = (folder.text(f"{name}/../{other}") for other in included)
    return lines + [line.strip() for text in texts for line in text.splitlines()]


def _extras(pyproject: Document) -> dict[str, list[str]]:
    extras = pyproject["project"]["optional-dependencies"]
    return {name: extras[name].texts for name in extras.names}


def _groups(pyproject: Document) -> dict[str, list[str]]:
    """The requirements of each dependency group, in the standard's, uv's or poetry's notation."""
    standard, poetry = pyproject["dependency-groups"], pyproject["tool"]["poetry"]
    groups = {name: _with_included(standard, name) for name in standard.names}
    for name in poetry["group"].names:
        groups[name] = groups.get(name, []) + _poetry_requirements(
            poetry["group"][name]["dependencies"]
        )
    older = pyproject["tool"]["uv"]["dev-dependencies"].texts
    if older := older + _poetry_requirements(poetry["dev-dependencies"]):
        groups["dev"] = groups.get("dev", []) + older
    return groups


def _with_included(groups: Document, name: str) -> list[str]:
    names = [name]
    for group in names:
        included = {element["include-group"].text for element in groups[group].elements}
        names += sorted(included - {"", *names})
    return [requirement for group in names for requirement in groups[group].texts]


def _poetry_requirements(table: Document) -> list[str]:
    """Poetry's dependencies as pip takes them. `^1.2` becomes `>=1.2,==1.*`."""
    requirements = []
    for name in table.names:
        version = table[name].text or table[name]["version"].text
        if found := re.fullmatch(r"\^((0\.\d+|\d+)[\d.]*)", version):
            version = f">={found[1]},=={found[2]}.*"
        elif re.fullmatch(r"\d[\d.]*", version):
            version = f"=={version}"
        extras = ",".join(table[name]["extras"].texts)
        is_standard = re.match(r"[<>=!~]=|[<>]", version) and "|" not in version
        if name != "python":
            requirements.append(
                name + (extras and f"[{extras}]") + (version if is_standard else "")
            )
    return requirements


def _for_tests(groups: dict[str, list[str]]) -> str:
    """The group or extra that holds pytest, or else one that is named for tests."""
    usual = [name for name in _TEST_GROUPS if name in groups]
    holding = (name for name in (*usual, *groups) if "pytest" in _names(groups[name]))
    return next(holding, usual[0] if usual else "")


def _names(requirements: Iterable[str]) -> set[str]:
    """The names of the packages. A plugin of pytest brings pytest, and an extra counts as one."""
    found = (re.match(r"(\w[\w.-]*)(\[[\w, -]*\])?", line.lower()) for line in requirements)
    names = {name.replace("_", "-") for match in found if match for name in (match[0], match[1])}
    return names | {"pytest" for name in names if name.startswith("pytest-")}
