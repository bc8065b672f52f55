"""Ways to catch the bot inside a step. A cue's `is_due` says when to kill it."""

import os

_PAUSE = """\
#!/bin/sh
armed="$(dirname "$0")/$1"
[ -e "$armed" ] && touch "$armed.reached"
while [ -e "$armed" ]; do sleep 0.05; done
"""


def install_pause(directory):
    """Returns a program for filters, hooks and deploys. `pause NAME` waits for a `Pause`."""
    directory.mkdir()
    (program := directory / "pause").write_text(_PAUSE)
    program.chmod(0o755)
    return program


class Cue:
    def is_due(self):
        raise NotImplementedError

    def release(self):
        """Let the step go on."""


class Pause(Cue):
    """Holds whichever script comes to `pause NAME`."""

    def __init__(self, program, name):
        self.name = name
        self._armed = program.with_name(name)
        self._reached = program.with_name(f"{name}.reached")
        self._reached.unlink(missing_ok=True)
        self._armed.touch()

    def is_due(self):
        return self._reached.exists()

    def release(self):
        self._armed.unlink(missing_ok=True)


class Change(Cue):
    """Due once `look` returns something other than it did at first."""

    def __init__(self, look):
        self._look, self._before = look, look()

    def is_due(self):
        return self._look() != self._before


class Removal(Cue):
    """Due while one of these large folders is half deleted or, if `early`, moved but still whole.

    Each is held open, so that it is followed wherever it is moved.
    """

    def __init__(self, folders, early):
        self._early, self._watched = early, []
        for folder in folders:
            names = [path.name for path in folder.iterdir()]
            sample = names[:: len(names) // 20 + 1]
            self._watched.append((folder, os.open(folder, os.O_RDONLY), sample))

    def is_due(self):
        return any(
            any(left) and (not all(left) or (self._early and not folder.exists()))
            for folder, left in self._look()
        )

    def is_past(self):
        return any(not any(left) for _, left in self._look())

    def release(self):
        for _, handle, _ in self._watched:
            os.close(handle)

    def _look(self):
        for folder, handle, sample in self._watched:
            yield folder, [os.access(name, os.F_OK, dir_fd=handle) for name in sample]
