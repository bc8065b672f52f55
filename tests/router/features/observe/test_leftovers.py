"""What a real machine says was left running."""

import os
import shutil
import signal
from functools import partial

from relay.local import LocalHost, Machine
from relay.workspace import Workspace


async def test_what_outlives_its_command_is_found_and_a_browser_even_without_the_mark(tmp_path):
    (work := tmp_path / "data/work").mkdir(parents=True)
    for name in ("chromium", "firefox"):
        shutil.copy("/bin/sh", tmp_path / name)
    os.mkfifo(never := tmp_path / "never")
    machine = Machine(tmp_path / "processes", tmp_path / "data", {"PATH": "/usr/bin:/bin"})
    async with LocalHost.open(machine) as host:

        async def leave(program, cwd=work, lasting=False):
            idle = f"{program} -c 'touch {tmp_path}/$$; read x < {never}'"
            script = f"{idle} & until [ -e {tmp_path}/$! ]; do sleep 0.01; done; echo $!"
            workspace = Workspace(str(work), str(work), str(tmp_path / "data/files/chat"))
            start = partial(host.deploy, workspace, "key") if lasting else host.shell
            return int((await start(str(cwd), script, 60)).output)

        assert await host.leftovers() == ()
        server, browser = await leave("sh"), await leave(f"env -i {tmp_path}/chromium")
        deployed = await leave("sh", lasting=True)
        the_users = await leave(f"env -i {tmp_path}/firefox", cwd=tmp_path)
        try:
            found = {p.pid: (p.name, p.is_browser) for p in await host.leftovers()}
        finally:
            for pid in (browser, deployed, the_users):
                os.kill(pid, signal.SIGKILL)
    assert (found[server], found[browser]) == (("sh", False), ("chromium", True))
    assert not {deployed, the_users} & found.keys()
