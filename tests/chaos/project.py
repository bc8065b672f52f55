"""The project that the files mode works on, the work done in it, and what has become of that work.

It looks only where a user would: in a worktree, on `main`, and at `git status`.
"""

import re
import subprocess
from collections import Counter
from pathlib import Path

from tests import projects
from tests.chaos.cues import install_pause

SLOW = ("a.slow", "m.slow", "z.slow")  # checked out through a filter that can pause
# Two large folders, so that removing a worktree takes a while: one committed, one installed.
ASSETS, PACKAGE, LARGE = "assets", "node_modules/large", 1000
LIBRARY, NESTED = "vendor/lib", "data/tool"


class Project:
    def __init__(self, user, luck):
        self.root, self._env = user.project, user.world.env()
        self._everywhere = user.world.root
        self.pause = install_pause(user.world.root / "pauses")
        self._deploy_log = user.world.root / "deploys"
        self._deploy_log.touch()
        is_monorepo = luck.random() < 0.25
        self.path = projects.add_packages(self.root, self._env) if is_monorepo else self.root
        self.has_library = luck.random() < 0.7  # git treats a worktree with a submodule apart
        self.files = {}  # by name in the worktree: what it must hold, and no commit does
        self.commits = {}  # by the name of a repository in the worktree: an unpushed commit
        self.tracked = {}  # by name: what the iteration's branch must hold
        self._build(luck.choice([projects.add_hook, projects.add_husky_hook]))

    def _build(self, add_hook):
        path, env = self.path, self._env
        projects.add_ignored_files(path, env)
        projects.add_dependencies(path, env)
        projects.add_local_notes(path, env)
        if self.has_library:
            projects.add_submodule(path, env, LIBRARY)
        self.tracked = _large(ASSETS) | dict.fromkeys([*SLOW, "settings.ini"], "0\n")
        projects.commit(
            path, env, self.tracked | {".gitattributes": "*.slow filter=slow\n"}, "Fill"
        )
        # The router runs every filter from the checkout, so only git knows the directory.
        is_checkout = f'[ "$(git rev-parse --absolute-git-dir)" = {self.root.resolve()}/.git ]'
        place = f"$({is_checkout} && echo checkout || echo worktree)"
        smudge = f"{self.pause} {place}-$(basename %f); cat"
        self.git(self.root, "config", "filter.slow.smudge", smudge)
        hook = f"if grep -q ' refs/heads/main$'; then {self.pause} main-$1; fi"
        add_hook(self.root, env, hook, "reference-transaction")
        # The first merge is made on top of the remote's commit, and a rollback leaves that in.
        clone = projects.add_remote(self.root, env)
        self.first = projects.move_remote(clone, env, {"news.txt": "new\n"})
        self.git(self.root, "fetch", "--quiet", str(clone), "main")  # the objects, and no ref

    @property
    def settings(self):
        deploy = (
            f"commit=$(git rev-parse main); {self.pause} deploy; echo $commit >> {self._deploy_log}"
        )
        return {"path": self.path, "deploy": deploy}

    def git(self, path, *arguments):
        return projects.git(path, self._env, *arguments)

    def workdir(self, request):
        """The project's directory in the worktree that this request of the model's came from."""
        cwd = re.findall(r"Primary working directory: ([^\s\\]+)", str(request.body))[-1]
        top = self.git(cwd, "rev-parse", "--show-toplevel")
        return Path(top, self.path.relative_to(self.root))

    # What Claude and its subagents do

    def leave_private_work(self, workdir):
        self.files = {name: f"{text}# more\n" for name, text in projects.IGNORED_FILES.items()}
        projects.write(workdir, self.files)
        nested = projects.repository(workdir / NESTED, self._env)
        self.commits[NESTED] = self.git(nested, "rev-parse", "HEAD")
        if (workdir / LIBRARY / ".git").exists():
            self.commit_in_library(workdir, "own")

    def hide_an_edit(self, workdir):
        self.files["settings.ini"] = "debug = 1\n"
        self.git(workdir, "update-index", "--skip-worktree", "settings.ini")
        (workdir / "settings.ini").write_text(self.files["settings.ini"])

    def install_dependencies(self, workdir):
        projects.write(workdir, projects.DEPENDENCIES | _large(PACKAGE))

    def update_library(self, workdir, fetch_from=None):
        """Check out the submodule's commit, if it is to be had there or from another worktree."""
        update = ("submodule", "update", "--init")
        if not self._succeeds(workdir, *update) and fetch_from:
            self._succeeds(workdir / LIBRARY, "fetch", fetch_from / LIBRARY, "HEAD")
            self._succeeds(workdir, *update)

    def commit_in_library(self, workdir, name):
        library = workdir / LIBRARY
        self.commits[LIBRARY] = projects.commit(library, self._env, {f"{name}.py": ""}, name)
        self.git(workdir, "commit", "-qm", "Update the library", "--", LIBRARY)

    def commit_everything(self, workdir, name):
        """As Claude ends a request, with `git add -A`. That would commit half a worktree too."""
        changes = dict.fromkeys([*SLOW, f"{name}.txt"], f"{name}\n")
        projects.write(workdir, changes)
        self.tracked |= changes
        self.git(workdir, "add", "--all", "--", ":/", f":!{LIBRARY}")
        self.git(workdir, "commit", "-qm", name)

    # What has become of it

    def files_lost(self, workdir):
        expected = self.tracked | self.files
        return [name for name, text in expected.items() if not _holds(workdir / name, text)]

    def commits_lost(self, workdir):
        return [
            f"the commit in {name}"
            for name, commit in self.commits.items()
            if not self._has_commit(workdir / name, commit)
        ]

    def _has_commit(self, repository, commit):
        return self._succeeds(repository, "cat-file", "-e", commit)

    def _succeeds(self, path, *arguments):
        argv = ["git", "-C", path, *arguments]
        return not subprocess.run(argv, env=self._env, capture_output=True, check=False).returncode

    def is_kept_anywhere(self, name, text):
        return any(_holds(path, text) for path in self._everywhere.rglob(name))

    def is_on_a_branch(self, name):
        return bool(self.git(self.path, "log", "--branches", "--format=%h", "--", name))

    def lacks_library_commit(self):
        """Whether `main` names a commit of the submodule's that the user's checkout lacks."""
        named = self.has_library and self.git(self.path, "rev-parse", f"main:./{LIBRARY}")
        return named and not self._has_commit(self.path / LIBRARY, named)

    def missing_from_main(self):
        listed = self.git(self.path, "ls-tree", "-r", "--name-only", "main").splitlines()
        return sorted(self.tracked.keys() - set(listed))

    def own_files_lost(self):
        own = projects.IGNORED_FILES | projects.LOCAL_NOTES
        return [name for name, text in own.items() if not _holds(self.path / name, text)]

    def dirt(self):
        """What is wrong in the user's checkout. A lock left behind would stop their next commit.

        A submodule may be behind the commit that `main` names, as after any `git merge`.
        """
        status = ("--no-optional-locks", "status", "--porcelain", "--ignore-submodules")
        return self.git(self.root, *status).splitlines() + [lock.name for lock in self._locks()]

    def _locks(self):
        return [*self.root.glob(".git/*.lock"), *self.root.glob(".git/refs/heads/*.lock")]

    def clean_up(self):
        """As the user would have to, so that one dirty checkout is counted once."""
        for lock in self._locks():
            lock.unlink()
        self.git(self.root, "reset", "--quiet", "--hard")
        self.git(self.root, "clean", "--quiet", "-df")

    def commits_on_main(self):
        return self.git(self.root, "rev-list", "--first-parent", f"{self.first}..main").split()

    def deploys(self):
        """By commit, how often its deploy ran to the end."""
        return Counter(self._deploy_log.read_text().split())


def _large(folder):
    return {f"{folder}/{n}.txt": "text\n" for n in range(LARGE)}


def _holds(path, text):
    return path.is_file() and path.read_text() == text
