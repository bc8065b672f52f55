"""The rules of the source's layout that import-linter cannot express."""

import ast
import graphlib
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from router import api

CHECKOUT = Path(__file__).parents[1]
PACKAGES = ("bot", "router", "relay")
MOST_MODULES = 15
FILES = [file for package in PACKAGES for file in sorted((CHECKOUT / package).rglob("*.py"))]
SOURCES = {
    ".".join(file.relative_to(CHECKOUT).with_suffix("").parts).removesuffix(".__init__"): (
        file.read_text("utf-8")
    )
    for file in FILES
}
parse = cache(ast.parse)


def within(package):
    return {name: text for name, text in SOURCES.items() if f"{name}.".startswith(f"{package}.")}


def imported_by(text):
    """Every import counts: under TYPE_CHECKING and inside a function too."""
    for node in ast.walk(parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in SOURCES else node.module


def matches(pattern, package):
    return [
        f"{name}: {found[0]}"
        for name, text in within(package).items()
        for found in re.finditer(pattern, text)
    ]


def test_no_modules_import_each_other():
    imports = {name: set(imported_by(text)) for name, text in SOURCES.items()}

    order = list(graphlib.TopologicalSorter(imports).static_order())  # raises on a cycle

    assert order.index("relay.host") < order.index("router.api") < order.index("bot.app")


@pytest.mark.parametrize("package", PACKAGES)
def test_no_class_name_is_used_twice_in_a_package(package):
    trees = map(parse, within(package).values())
    classes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    names = Counter(node.name.lstrip("_") for node in classes)

    assert [name for name, count in names.items() if count > 1] == []


def test_no_folder_has_more_modules_than_can_be_taken_in():
    sizes = Counter(file.parent for file in FILES if file.name != "__init__.py")

    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


def test_the_api_exports_what_is_listed_for_it():
    assert sorted(api.__all__) == sorted((CHECKOUT / "tests/api.txt").read_text().split())


def test_every_export_of_the_api_is_used():
    users = map(parse, (within("bot") | within("router.features")).values())
    imports = (n for tree in users for n in ast.walk(tree) if isinstance(n, ast.ImportFrom))
    used = {alias.name for node in imports if node.module == "router.api" for alias in node.names}

    assert used == set(api.__all__)


def test_the_bot_opens_no_transaction():
    assert matches(r"\.transaction\(|\.execute\(", "bot") == []


def test_no_feature_writes_a_table_of_the_core():
    tables = "bindings|lanes|tasks|questions|inbox|breakers"
    writes = rf"tx\.({tables})\.(put|update|move|delete)\b|(UPDATE|INTO|DELETE FROM) ({tables})\b"

    assert matches(writes, "router.features") == []


def test_one_module_of_the_core_names_the_features_tables():
    def declared_in(package):
        return set(re.findall(r'name, record = "(\w+)"', "".join(within(package).values())))

    tables = declared_in("router.features") - declared_in("router.store")
    found = matches(rf"\b(FROM|JOIN|UPDATE|INTO) ({'|'.join(tables)})\b", "router")
    modules = {one.partition(":")[0] for one in found if not one.startswith("router.features.")}

    assert modules == {"router.store.feature_tables"}


def test_no_feature_imports_the_tables_of_another():
    crossings = [
        (name, imported)
        for name, text in within("router.features").items()
        for imported in imported_by(text)
        if re.fullmatch(r"router\.features\..*\.store", imported)
        and imported.split(".")[2] != name.split(".")[2]
    ]

    assert crossings == []


def test_tasks_are_made_in_one_place():
    assert matches(r"(?<!class )\bTask\(", "router") == ["router.execution.tasks: Task("]
