"""With no other machine, Temporal is not needed; with one, what is missing is named."""

import subprocess
import sys

import pytest

from bot import config, hosts
from bot.errors import UserError

PINNED = '[projects.shop]\nhost = "home"\n'
START = """\
import anyio, sys
import bot.shell.doctor, bot.shell.run, bot.shell.worker
from bot import config, hosts
assert anyio.run(hosts.links, config.load(None)) == {}
assert "temporalio" not in sys.modules
"""


def load(tmp_path, text):
    (file := tmp_path / "config.toml").write_text(text)
    return config.load(file)


def test_the_default_never_imports_temporal(tmp_path):
    subprocess.run([sys.executable, "-I", "-c", START], env={"HOME": str(tmp_path)}, check=True)


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        (PINNED, "temporal.address: add it"),
        ('[temporal]\naddress = "http://127.0.0.1"', "a host and a port"),
        ('[projects.shop]\nhost = "my pc"', "projects.shop.host: write a name"),
    ],
)
def test_a_host_that_could_not_be_reached_is_refused_at_start(tmp_path, text, mend):
    with pytest.raises(UserError, match=mend):
        load(tmp_path, text)


async def test_a_missing_extra_is_named_and_the_key_is_a_secret(tmp_path, monkeypatch):
    settings = load(tmp_path, f'{PINNED}[temporal]\naddress = "127.0.0.1:1"\napi_key = "key-12345"')
    assert "key-12345" in settings.withheld and "key-12345" not in repr(settings)
    monkeypatch.setitem(sys.modules, "temporalio", None)
    with pytest.raises(UserError, match="`temporal` extra"):
        await hosts.links(settings)
