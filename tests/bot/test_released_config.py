"""The configs of release d9e99da load, and mean what they meant. See tests/released/configs.py."""

import re
import tomllib
from pathlib import Path

import pytest

from bot import config
from router.model.setting_types import seconds

CONFIGS = Path(__file__).parents[1] / "released/config"


def load(folder, text):
    (Path.home() / "contract.md").touch()  # which the reference's config names
    (folder / "mine.toml").write_text(text)
    return config.load(folder / "mine.toml")


def leaves(table, path=()):
    """Each value, with the keys and the positions in lists of tables that lead to it."""
    for key, value in table.items() if isinstance(table, dict) else enumerate(table):
        is_tables = isinstance(value, list) and value and isinstance(value[0], dict)
        if isinstance(value, dict) or is_tables:
            yield from leaves(value, (*path, key))
        else:
            yield (*path, key), value


def plain(value):
    """A value in one spelling: a duration in seconds, and a path in full."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"\d+(ms|s|m|h|d)", value):
        return seconds(value)
    return str(Path(value).expanduser()) if str(value).startswith("~/") else value


@pytest.mark.parametrize("name", ["example.toml", "reference.toml", "init.toml"])
def test_every_key_that_the_release_showed_or_wrote_keeps_its_value(name, tmp_path):
    uncommented = re.sub(r"(?m)^# (?=\[|\w+ = )", "", (CONFIGS / name).read_text())
    written = {key: plain(value) for key, value in leaves(tomllib.loads(uncommented))}

    loaded = dict(leaves(load(tmp_path, uncommented).model_dump(mode="json")))

    assert {key: plain(loaded[key]) for key in written} == written


def test_one_default_has_changed_since_the_release(tmp_path):
    stated = (CONFIGS / "reference.toml").read_text()
    required = r"(?m)^(\[\[|name =|observe\.prices|projects\.shop\.(path|contract)).*\n"
    bare = "".join(line[0] for line in re.finditer(required, stated))

    then, now = (dict(leaves(load(tmp_path, text).model_dump())) for text in (stated, bare))

    assert {key for key in now if now[key] != then[key]} == {("observe", "trial_for")}
