"""How to check, test and serve a Python project, once its environment is installed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection

from relay.manifests.folder import Folder

MOST_READ = 8  # source files that are read for one decision
_TEST_FILE = r"(?!.*(site-packages|node_modules)/)(.*/)?(test_\w*|\w+_test|tests)\.py"
_ENTRY_POINT = r"(src/)?([a-zA-Z_]\w*/)?(main|app|server|api|asgi|wsgi|__init__)\.py"
_NOT_SOURCE = ("tests", "test", "docs", "examples", "scripts", "setup.py", "conftest.py")


def own_package(folder: Folder) -> str:
    """The package or module that is named after the project, if there is one."""
    pyproject = folder.document("pyproject.toml")
    name = pyproject["project"]["name"].text or pyproject["tool"]["poetry"]["name"].text
    name = re.sub(r"[-.]", "_", name.lower())
    places = (f"{top}{name}{end}" for top in ("", "src/") for end in ("/__init__.py", ".py"))
    return name if name.isidentifier() and folder.has(*places) else ""


def needs_pytest(folder: Folder) -> bool:
    """Whether it has tests that unittest or Django would not run."""
    if not (tests := folder.matching(_TEST_FILE)):
        return False
    if folder.matching(r"pytest\.ini|(.*/)?conftest\.py"):
        return True
    if any(
        re.search(r"^def test|^\s*(import|from) pytest|^class Test\w*:", folder.text(name), re.M)
        for name in tests[:MOST_READ]
    ):
        return True
    return not (_is_django(folder) or _unittest_arguments(folder) is not None)


def load_check(folder: Folder, python: str, is_installed: bool) -> str:
    if _is_django(folder):
        return f"{python} manage.py check"
    if is_installed and (package := own_package(folder)):
        return f'{python} -c "import {package}"'
    found = folder.matching(r"\w+\.py|\w+/\w+\.py|src/.*\.py")
    sources = [n for n in dict.fromkeys(f.partition("/")[0] for f in found) if n not in _NOT_SOURCE]
    if not sources:
        return ""
    # Folders are named, but not modules: an iteration may well rename one of those.
    folders = [name for name in sources if not name.endswith(".py")][:MOST_READ]
    return f"{python} -m compileall -q {shlex.join(folders) if folders else '-l .'}"


def smoke_check(folder: Folder, python: str, packages: Collection[str], is_installed: bool) -> str:
    if not folder.matching(_TEST_FILE):  # with none, pytest and unittest fail
        return ""
    if _is_django(folder) and "pytest-django" not in packages and not needs_pytest(folder):
        return f"{python} manage.py test --noinput"
    path = "PYTHONPATH=src " if not is_installed and folder.matching(r"src/.*\.py") else ""
    if "pytest" in packages:
        return f"{path}{python} -m pytest"
    arguments = _unittest_arguments(folder)
    return "" if arguments is None else f"{path}{python} -m unittest{arguments}"


def dev(folder: Folder, python: str, packages: Collection[str]) -> str:
    if _is_django(folder):
        return f"{python} manage.py runserver 127.0.0.1:$PORT"
    has_uvicorn = any(n in packages for n in ("uvicorn", "fastapi[standard]", "fastapi[all]"))
    if not (has_uvicorn or "flask" in packages):
        return ""
    for name in folder.matching(_ENTRY_POINT)[:MOST_READ]:
        text, path = folder.text(name), "PYTHONPATH=src " if name.startswith("src/") else ""
        module = re.sub(r"^src/|(/__init__)?\.py$", "", name).replace("/", ".")
        made = re.search(
            r"^(\w+)(?: *: *\w+)? *= *(?:\w+\.)?(FastAPI|Starlette|Flask)\(", text, re.M
        )
        if made and made[2] != "Flask" and has_uvicorn:
            return f"{path}{python} -m uvicorn {module}:{made[1]} --reload --port $PORT"
        has_factory = "Flask(" in text and re.search(r"^def create_app\((\)|\w+ *=)", text, re.M)
        if (made and made[2] == "Flask") or has_factory:
            app = f"{module}:{made[1]}" if made else module
            return f"{path}{python} -m flask --app {app} run --reload --port $PORT"
    return ""


def _is_django(folder: Folder) -> bool:
    return "django" in folder.text("manage.py")


def _unittest_arguments(folder: Folder) -> str | None:
    """The arguments with which unittest finds every test file, or None if there are none such."""
    tests = folder.matching(_TEST_FILE)
    if not all(name.rpartition("/")[2].startswith("test") for name in tests):
        return None
    folders = {name.rpartition("/")[0] for name in tests}

    def is_package(path: str) -> bool:
        parent = path.rpartition("/")[0]
        return not path or (folder.has(f"{path}/__init__.py") and is_package(parent))

    if all(map(is_package, folders)):
        return ""
    return f" discover -s {shlex.quote(folders.pop())}" if len(folders) == 1 else None
