"""What a confined command gets of the user's variables and package settings."""

from pathlib import Path

import pytest

from relay.sandbox import caches, credentials
from tests import projects


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("NPM_TOKEN", "x", True),
        ("aws_secret_access_key", "x", True),
        ("SSH_AUTH_SOCK", "/run/agent", True),
        ("DATABASE_URL", "postgres://me:hunter2hunter2@db/shop", True),
        ("DATABASE_URL", "postgres://db/shop", False),
        ("TOKENIZERS_PARALLELISM", "false", False),
        ("GIT_AUTHOR_NAME", "Mei", False),
        ("JAVA_HOME", "/usr/lib/jvm/17", False),
    ],
)
def test_a_variable_is_secret_by_its_name_or_its_value(name, value, is_secret):
    assert credentials.is_secret(name, value) == is_secret


def test_a_mirror_is_kept_without_its_password_and_no_cache_is_the_users(tmp_path):
    home, cache = tmp_path / "home", tmp_path / "caches"
    pip = "\ufeff[global]\r\nindex-url = https://me:hunter2@mirror.invalid/simple\r\n"
    projects.write(home, {".config/pip/pip.conf": pip, ".npmrc": "store-dir=/big/store\n"})
    environ = {"GOPROXY": "https://me:hunter2@go.invalid", "CARGO_TARGET_DIR": "/big/target"}
    setup = caches.prepare(cache, tmp_path / "copies", home, environ)
    variables = setup.variables

    assert "= https://mirror.invalid/simple" in Path(variables["PIP_CONFIG_FILE"]).read_text()
    assert setup.with_tokens == [home / ".config/pip/pip.conf"]
    assert variables["GOPROXY"] == "https://go.invalid"
    for name in ("npm_config_store_dir", "CARGO_TARGET_DIR"):
        assert Path(variables[name]).is_relative_to(cache)


def test_npm_is_given_no_setting_that_it_warns_about_and_looks_for_no_update(tmp_path):
    variables = caches.prepare(tmp_path / "caches", tmp_path / "copies", tmp_path, {}).variables
    assert {name: value for name, value in variables.items() if name.startswith("npm_config")} == {
        "npm_config_cache": str(tmp_path / "caches/npm"),
        "npm_config_update_notifier": "false",
    }
