"""The commands that are proposed for projects of each usual kind."""

import json

import pytest

from relay.manifests import detect
from relay.manifests.folder import MAX_SIZE, Folder
from relay.manifests.proposal import SuggestedSettings

EVERYTHING = "node npm npx pnpm yarn uv poetry cargo go make cc"
PY = ".venv/bin/python"
PIP = f"python3 -m venv .venv && {PY} -m pip install"
PYTEST = {"tests/test_cart.py": "def test_total(): ...\n"}
UNITTEST = "import unittest\nclass Cart(unittest.TestCase): ...\n"
PROJECT = '[project]\nname = "my-shop"\n'
BUILT = '[build-system]\nbuild-backend = "hatchling.build"\n'
OTHER_GIT = '(export GIT_DIR="$(mktemp -d)/.git" && git init -q && {})'
VITE = "--port $PORT --host 127.0.0.1 --strictPort"


def propose(files, at="", installed=EVERYTHING, pythons=None):
    pythons = {"python3": (3, 11)} if pythons is None else pythons
    sizes = {name: len(text) for name, text in files.items()}
    has = installed.split().__contains__
    return detect.commands(Folder(sizes, files.get, has, lambda n: pythons.get(n, ()), at))


def package(more=(), **scripts):
    return {
        "package.json": json.dumps({"dependencies": {"a": "1"}, "scripts": scripts, **dict(more)})
    }


@pytest.mark.parametrize(
    ("files", "installed", "setup"),
    [
        ({"package-lock.json": "{}"}, EVERYTHING, "npm ci"),
        ({}, EVERYTHING, "npm install --no-package-lock"),
        (
            {"package-lock.json": "{}"} | package(prepare="git config core.hooksPath .githooks"),
            EVERYTHING,
            "npm ci --ignore-scripts && npm rebuild",
        ),
        (
            package(prepare="lefthook install && tsc"),
            EVERYTHING,
            OTHER_GIT.format("npm install --no-package-lock"),
        ),
        (
            {"pnpm-lock.yaml": "x"} | package(prepare="git config core.hooksPath .githooks"),
            EVERYTHING,
            OTHER_GIT.format("pnpm install --frozen-lockfile"),
        ),
        ({"pnpm-lock.yaml": "x"}, EVERYTHING, "pnpm install --frozen-lockfile"),
        (
            {"pnpm-lock.yaml": "lockfileVersion: '6.0'"},
            "node npx",
            "npx --yes pnpm@8 install --frozen-lockfile",
        ),
        ({"yarn.lock": "x"}, EVERYTHING, "yarn install --frozen-lockfile"),
        (
            {"yarn.lock": "x", ".yarnrc.yml": "yarnPath: y.cjs"},
            EVERYTHING,
            "yarn install --immutable",
        ),
        (
            {"yarn.lock": "x", "package-lock.json": "{}"}
            | package({"packageManager": "yarn@4.5.0+sha512.1"}),
            EVERYTHING,
            "npx --yes @yarnpkg/cli-dist@4.5.0 install --immutable",
        ),
        (
            package({"packageManager": "pnpm@9; rm -r ."}),
            EVERYTHING,
            "npm install --no-package-lock",
        ),
    ],
)
def test_node_is_installed_by_the_projects_own_tool_without_a_new_lock_file(
    files, installed, setup
):
    assert propose(package() | files, installed=installed).setup == setup


@pytest.mark.parametrize(
    ("scripts", "check"),
    [
        ({"test": 'echo "Error: no test specified" && exit 1'}, ""),
        ({"test": "echo testing && node --test"}, "npm test"),
        ({"test": "vitest"}, "CI=true npm test"),
        ({"test": "vitest run"}, "npm test"),
        ({"test": "react-scripts test"}, "CI=true npm test"),
        ({"test": "jest --watchAll"}, "npm test -- --watchAll=false"),
        ({"test": "mocha --watch", "test:ci": "mocha"}, "npm run test:ci"),
        ({"test": "npm run e2e", "e2e": "playwright test && npm test"}, ""),
    ],
)
def test_a_test_script_is_proposed_only_in_a_form_that_ends_by_itself(scripts, check):
    assert propose(package(**scripts) | {"src/a.test.ts": "x"}).smoke_check == check


@pytest.mark.parametrize(
    ("files", "dev"),
    [
        (package(dev="vite"), f"npm run dev -- {VITE}"),
        (package(dev="tsc && vite --open") | {"pnpm-lock.yaml": "x"}, f"pnpm run dev {VITE}"),
        (package(dev="next dev --turbo"), "npm run dev -- --port $PORT --hostname 127.0.0.1"),
        (
            package(start="react-scripts start"),
            "CI=true BROWSER=none HOST=127.0.0.1 PORT=$PORT npm run start",
        ),
        (
            package(start="node server.js") | {"server.js": "listen(process.env.PORT)"},
            "PORT=$PORT npm run start",
        ),
        (package(start="node server.js") | {"server.js": "listen(3000)"}, ""),
        (package(dev="vite build --watch"), ""),
        (
            {"requirements.txt": "Django", "manage.py": "import django"},
            f"{PY} manage.py runserver 127.0.0.1:$PORT",
        ),
        (
            {"requirements.txt": "fastapi[standard]", "app/main.py": "api = FastAPI()"},
            f"{PY} -m uvicorn app.main:api --reload --port $PORT",
        ),
        ({"requirements.txt": "fastapi", "main.py": "app = FastAPI()"}, ""),
        (
            {"requirements.txt": "Flask==3", "app.py": "app = Flask(__name__)"},
            f"{PY} -m flask --app app:app run --reload --port $PORT",
        ),
    ],
)
def test_a_server_is_proposed_only_if_it_can_be_given_its_port(files, dev):
    assert propose(files).dev == dev


def test_a_package_of_a_workspace_installs_from_the_lock_file_above_it():
    inner = {f"apps/{name}/package.json": package()["package.json"] for name in ("web", "old")}
    npm = package({"workspaces": ["apps/*"]}) | {"package-lock.json": "{}"}
    pnpm = {
        "pnpm-workspace.yaml": "packages:\n  - 'apps/*'\n  - '!apps/old'\n",
        "pnpm-lock.yaml": "x",
    }
    assert propose(npm | inner, "apps/web").setup == "(cd ../.. && npm ci)"
    assert propose(pnpm | inner, "apps/web").setup == "(cd ../.. && pnpm install --frozen-lockfile)"
    assert propose(pnpm | inner, "apps/old").setup == "npm install --no-package-lock"


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        ({"requirements.txt": "six"}, f"{PIP} -r requirements.txt pytest"),
        (
            {"requirements.txt": "six", "requirements-dev.txt": "pytest-cov"},
            f"{PIP} -r requirements.txt -r requirements-dev.txt",
        ),
        (
            {"requirements.txt": "six==1 --hash=sha256:1"},
            f"{PIP} -r requirements.txt && {PY} -m pip install pytest",
        ),
        ({"pyproject.toml": PROJECT + 'dependencies = ["six>=1"]'}, f"{PIP} 'six>=1' pytest"),
        (
            {
                "pyproject.toml": f"{BUILT}{PROJECT}optional-dependencies = "
                '{docs = ["x"], ci = ["pytest"]}',
                "src/my_shop/__init__.py": "",
            },
            f"{PIP} -e '.[ci]'",
        ),
        (
            {"pyproject.toml": PROJECT + '[dependency-groups]\ndev = ["pytest"]', "uv.lock": "x"},
            "uv sync --frozen",
        ),
        (
            {
                "pyproject.toml": PROJECT + '[dependency-groups]\ndev = ["ruff"]\nqa = ["pytest"]',
                "uv.lock": "x",
            },
            "uv sync --frozen --group qa",
        ),
        (
            {"pyproject.toml": PROJECT + 'optional-dependencies.test = ["pytest"]', "uv.lock": "x"},
            "uv sync --frozen --extra test",
        ),
        (
            {
                "pyproject.toml": "[tool.poetry.group.test]\noptional = true\n"
                'dependencies.pytest = "^8"',
                "poetry.lock": "x",
            },
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install "
            "--no-interaction --no-root --with test",
        ),
    ],
)
def test_python_is_installed_with_whatever_holds_pytest(files, setup):
    found = propose(files | PYTEST)
    assert (found.setup, found.smoke_check) == (setup, f"{PY} -m pytest")


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({}, ""),
        ({"tests/test_a.py": UNITTEST, "tests/__init__.py": ""}, f"{PY} -m unittest"),
        ({"tests/test_a.py": UNITTEST}, f"{PY} -m unittest discover -s tests"),
        (
            {"manage.py": "import django", "shop/tests.py": UNITTEST},
            f"{PY} manage.py test --noinput",
        ),
        (PYTEST | {"src/cart.py": "x"}, f"PYTHONPATH=src {PY} -m pytest"),
    ],
)
def test_pythons_tests_are_run_by_a_runner_that_finds_them(files, check):
    assert propose({"requirements.txt": "six"} | files).smoke_check == check


def test_python_is_a_version_that_the_project_takes():
    files = {"pyproject.toml": PROJECT + 'requires-python = ">=3.12"'}
    assert propose(files) == SuggestedSettings(missing=("python3.12 (venv)",))
    newer = {"python3": (3, 11), "python3.13": (3, 13)}
    assert propose(files, pythons=newer).setup == "python3.13 -m venv .venv"


def test_a_project_in_two_languages_gets_both():
    front = {"frontend/package.json": package(dev="vite", build="vite build")["package.json"]}
    found = propose({"requirements.txt": "pytest", "app.py": "x"} | PYTEST | front)
    assert found == SuggestedSettings(
        f"{PIP} -r requirements.txt && (cd frontend && npm install --no-package-lock)",
        f"{PY} -m compileall -q -l . && (cd frontend && npm run build)",
        f"{PY} -m pytest",
        f"(cd frontend && npm run dev -- {VITE})",
    )


def test_rust_and_go_write_no_lock_file_and_no_program():
    crate = {"Cargo.toml": '[package]\nname = "a"'}
    assert propose(crate) == SuggestedSettings("", "cargo check", "cargo test")
    assert propose(crate | {"Cargo.lock": "x"}).setup == "cargo fetch --locked"
    assert propose({"go.mod": "x", "go.sum": "x", "a_test.go": "x"}) == SuggestedSettings(
        "go mod download", "go build -o /dev/null ./...", "go test ./..."
    )


def test_a_makefile_gives_only_targets_that_can_run_unattended():
    rules = "CC := cc\nall: a\na: a.c\n\t$(CC) a.c\ninstall:\n\tcc\ndb:\n\tdocker run db\n"
    rules += "test: db\n\t./a\ncheck: all\n\t./a --check\nserve:\n\t./a $(PORT)\n"
    assert propose({"Makefile": rules}) == SuggestedSettings(
        "", "make all", "make check", "make serve PORT=$PORT"
    )
    assert propose({"Makefile": "test:\n\tbats tests\n"}) == SuggestedSettings()


def test_a_tool_that_the_machine_lacks_is_named_and_not_proposed():
    files = {"Cargo.toml": "[package]", "go.mod": "x"} | package()
    assert propose(files, installed="") == SuggestedSettings(missing=("npm", "cargo", "go"))
    locked = {"pyproject.toml": PROJECT + 'dependencies = ["six"]', "uv.lock": "x"}
    assert propose(locked, installed="").setup == f"{PIP} six"


@pytest.mark.parametrize("text", ["{", "[" * 100_000, " " * MAX_SIZE + "{}"], ids=range(3))
def test_a_broken_or_huge_manifest_is_named_and_spoils_no_other(text):
    found = propose({"package.json": text, "go.mod": "x"})
    assert (found.unreadable, found.load_check) == (
        ("package.json",),
        "go build -o /dev/null ./...",
    )


def test_a_manifest_of_the_wrong_shape_proposes_nothing():
    assert propose({"package.json": '{"scripts": {"test": 1}}'}) == SuggestedSettings()
    assert propose({"package.json": "[]", "pyproject.toml": "tool = 1"}) == SuggestedSettings()


def test_a_bom_and_crlf_change_nothing():
    files = {"pyproject.toml": PROJECT + 'dependencies = ["six"]\n'} | package(dev="vite")
    marked = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    assert propose(marked) == propose(files) != SuggestedSettings()
