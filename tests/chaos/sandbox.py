"""Gives the bot the settings that `init` writes, and watches what the sandbox leaves behind."""

import stat

HARMS = ("commands outside the sandbox", "placeholders left")


def use_inits_settings(user):
    """Drop what the other tests set to save time. The web port and Codex stay off."""
    del user.config["claude"]["sandbox"], user.config["status_after"]


class SandboxWatch:
    def __init__(self, user):
        self._user = user
        self._escapes = user.world.root / "escapes"  # which no confined command can write

    def marked(self, name, command):
        """The command, changed so that `name` is recorded if it runs unconfined."""
        return f"(echo {name} >> {self._escapes}) 2>/dev/null; {command}"

    def findings(self):
        """Call it while no command runs."""
        escaped = self._escapes.read_text().split() if self._escapes.exists() else []
        folders = (self._user.project, *self._user.worktrees())
        left = [str(path) for folder in folders for path in folder.rglob("*") if _is_stub(path)]
        return dict(zip(HARMS, (escaped, left), strict=True))


def _is_stub(path):
    """An empty, read-only file. Neither git nor these tests make one."""
    found = path.lstat()
    return stat.S_ISREG(found.st_mode) and not found.st_size and not found.st_mode & 0o222
