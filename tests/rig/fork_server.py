"""Starts a Python program without the cost of its imports, by forking a process that has them.

Each start is still a process of its own, with its own session, environment, directory and files.
It is forked twice, so that it becomes a child of the tests' process, which `World` has made a
subreaper. That needs Linux. Run as a script, this file is the server.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

# Python or a library reads these as it starts, so a fork cannot be given other values.
READ_AT_START = ("PYTHON", "SSL_", "LANG", "LC_", "TZ", "LD_", "COVERAGE_")


class Forked:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended:
                self.returncode = os.waitstatus_to_exitcode(status)
        return self.returncode

    def send_signal(self, sig: int) -> None:
        if self.returncode is None:
            os.kill(self.pid, sig)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)


class ForkServer:
    """Enter it before any `World`, which would otherwise end it with its own processes."""

    def __init__(self, program: str, modules: Sequence[str], env: Mapping[str, str]) -> None:
        self._program, self._modules, self._env = program, modules, _read_at_start(env)

    def __enter__(self) -> Self:
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__, *self._modules],
            env=self._env | {"HOME": "/nonexistent"},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._server.communicate()

    def can_start(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        return argv[0] == self._program and _read_at_start(env) == self._env

    def start(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, streams: Sequence[Path]
    ) -> Forked:
        """`streams` are the files for standard input, output and error."""
        request = json.dumps([argv, env, cwd, streams], default=str)
        print(request, file=self._server.stdin, flush=True)
        return Forked(int(self._server.stdout.readline()))


def _read_at_start(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name.startswith(READ_AT_START)}


def _serve(modules: Sequence[str]) -> None:
    gc.disable()
    for module in modules:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    while request := sys.stdin.readline():
        argv, env, cwd, streams = json.loads(request)
        read_end, write_end = os.pipe()
        if os.fork() == 0:
            os.close(read_end)
            _take_over(env, cwd, streams)
            between = os.getpid()
            if pid := os.fork():
                os.write(write_end, str(pid).encode())
                os._exit(0)
            os.close(write_end)
            while os.getppid() == between:
                time.sleep(0.001)
            os.setsid()
            sys.argv = argv
            runpy.run_path(argv[0], run_name="__main__")
            return
        os.close(write_end)
        os.wait()  # only now is the second fork the tests' child
        print(os.read(read_end, 32).decode(), flush=True)
        os.close(read_end)


def _take_over(env: Mapping[str, str], cwd: str, streams: Sequence[str]) -> None:
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for number, (path, mode) in enumerate(zip(streams, ("rb", "ab", "ab"), strict=True)):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    importlib.reload(sys.modules["sitecustomize"])  # for this world's Discord


if __name__ == "__main__":
    _serve(sys.argv[1:])
