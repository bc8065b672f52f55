"""With no other machine, Temporal is not needed; with one, what is missing is named."""

import subprocess
import sys

import pytest

from bot import config, hosts
from bot.errors import UserError

PINNED = '[projects.shop]\nhost = "home"\n'
SERVER = '[temporal]\naddress = "127.0.0.1:1"\n'
START = """\
import anyio, sys
import bot.cli.doctor.command, bot.cli.run, bot.cli.worker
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
    ("text", "fix"),
    [
        (PINNED, "temporal.address: add it"),
        (PINNED + SERVER, "temporal.secret: add a passphrase of 16"),
        (f'{PINNED}{SERVER}secret = "{" " * 20}"', "temporal.secret: add a passphrase of 16"),
        (f'{SERVER}secret = "fifteen letters"', "temporal.secret: write 16 characters or more"),
        ('[temporal]\naddress = "http://127.0.0.1"', "a host and a port"),
        ('[projects.shop]\nhost = "my pc"', "projects.shop.host: write a name"),
    ],
)
def test_a_host_that_could_not_be_reached_is_refused_at_start(tmp_path, text, fix):
    with pytest.raises(UserError, match=fix):
        load(tmp_path, text)


async def test_a_missing_extra_is_named_and_the_key_and_the_passphrase_are_secrets(
    tmp_path, monkeypatch
):
    settings = load(tmp_path, f'{PINNED}{SERVER}api_key = "key-12345"\nsecret = "sixteen letters!"')
    for secret in ("key-12345", "sixteen letters!"):
        assert secret in settings.withheld and secret not in repr(settings)
    monkeypatch.setitem(sys.modules, "temporalio", None)
    with pytest.raises(UserError, match="`temporal` extra"):
        await hosts.links(settings)


async def test_a_worker_does_not_start_without_a_secret(user):
    user.configure(temporal={"address": "127.0.0.1:1"})
    done = await user.shell("worker", "--name", "home")
    assert done.returncode == 78 and "temporal.secret: add a passphrase" in done.stderr
