"""A method that a worker may run cannot leave out how it is to be called."""

import pytest

from relay.host import REMOTE_METHODS, HostError
from relay.local import LocalHost, Machine
from relay.remote_methods import declarations, remote
from relay.workspace import Workspace


def test_a_method_without_a_declaration_is_an_error():
    class Forgetful:
        def wipe(self): ...

    with pytest.raises(TypeError, match="wipe needs @remote"):
        declarations(Forgetful)


@pytest.mark.parametrize(
    ("declared", "error"),
    [
        ({"paths": ("cwd",)}, "repeatable"),
        ({"repeatable": True}, "paths"),
        ({"repeatable": True, "paths": ()}, "Add `cwd`"),
        ({"repeatable": True, "paths": ("cwd", "dir")}, "no argument"),
    ],
)
def test_an_incomplete_or_misspelt_declaration_is_an_error(declared, error):
    with pytest.raises(TypeError, match=error):
        remote(**declared)(lambda self, cwd: None)


def test_whatever_runs_a_command_or_an_agent_is_never_repeated():
    once = {name for name, method in REMOTE_METHODS.items() if not method.repeatable}
    assert once >= {"run", "shell", "deploy", "set_up"}


async def test_a_failing_disk_is_a_host_error_on_this_machine_as_on_a_worker(tmp_path):
    (blocked := tmp_path / "a-file").touch()
    async with LocalHost.open(Machine(tmp_path / "processes", tmp_path, {})) as host:
        with pytest.raises(HostError, match="Not a directory"):
            await host.put_file(Workspace(*[str(blocked)] * 3), "notes.txt", b"")
