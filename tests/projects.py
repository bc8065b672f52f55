"""Builds git projects in the shapes that people keep them in.

Each shape takes a repository and the environment that git runs in, such as `user.project` and
`user.world.env()`, or `shop.path` and `shop.env`. Each commits only its own files and leaves the
checkout clean, so shapes can be combined in any order. Other repositories go under that HOME.
"""

import subprocess
import tempfile
from pathlib import Path

IGNORED_FILES = {
    ".env": "PORT=3000\nDEBUG=true\nPAYMENT_API_KEY=pay-7c1f09e2b64d4a58\n",
    "db.sqlite3": "SQLite format 3\0the user's own rows",
    "data/out.csv": "order,total\n1,9.90\n",
}
DEPENDENCIES = {
    "node_modules/.package-lock.json": '{"lockfileVersion": 3}\n',
    "node_modules/left-pad/package.json": '{"name": "left-pad", "version": "1.3.0"}\n',
    "node_modules/left-pad/index.js": "module.exports = (text, n) => text.padStart(n);\n",
    ".venv/pyvenv.cfg": "home = /usr/bin\ninclude-system-site-packages = false\n",
    ".venv/lib/python3/site-packages/six.py": "PY3 = True\n",
}
LOCAL_NOTES = {
    "CLAUDE.local.md": "The staging server is called heron.\n",
    ".claude/settings.local.json": '{"env": {"SHOP_STAGE": "heron"}}\n',
}


def git(path, env, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=path, env=env, text=True).strip()


def write(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)


def commit(path, env, files, message):
    """Write and commit these files alone, without running hooks. Returns the commit."""
    write(path, files)
    git(path, env, "add", "--", *files)
    git(path, env, "-c", "core.hooksPath=/dev/null", "commit", "-qm", message, "--", *files)
    return git(path, env, "rev-parse", "HEAD")


def ignore(path, env, *patterns):
    file = path / ".gitignore"
    lines = [*(file.read_text().splitlines() if file.exists() else ()), *patterns]
    commit(path, env, {".gitignore": "\n".join(lines) + "\n"}, f"Ignore {', '.join(patterns)}")


def repository(path, env):
    """A new repository with one commit on `main`."""
    path.mkdir(parents=True, exist_ok=True)
    git(path, env, "init", "--quiet", "--initial-branch=main")
    commit(path, env, {"README.md": f"# {path.name}\n"}, "Begin")
    return path


def add_ignored_files(path, env):
    """Secrets and data that no commit holds: `IGNORED_FILES`."""
    ignore(path, env, ".env", "*.sqlite3", "data/", "out/")
    write(path, IGNORED_FILES)


def add_dependencies(path, env):
    """Committed manifests, and what installing them leaves: `DEPENDENCIES`."""
    manifests = {
        "package.json": '{"dependencies": {"left-pad": "1.3.0"}}\n',
        "requirements.txt": "six\n",
    }
    commit(path, env, manifests, "List the dependencies")
    ignore(path, env, "node_modules/", ".venv/")
    write(path, DEPENDENCIES)


def add_local_notes(path, env):
    """The user's own instructions and settings for Claude Code: `LOCAL_NOTES`."""
    ignore(path, env, *LOCAL_NOTES)
    write(path, LOCAL_NOTES)


def add_hook(path, env, script, name="pre-commit"):
    """A shell script in `.git/hooks`. Git does not run it once `add_husky_hook` has been used."""
    hooks = path / git(path, env, "rev-parse", "--git-common-dir") / "hooks"
    write_script(hooks / name, script)


def add_husky_hook(path, env, script, name="pre-commit"):
    """A committed script, run from an ignored folder that a relative `core.hooksPath` names."""
    commit(path, env, {f".husky/{name}": f"{script}\n"}, f"Add a {name} hook")
    write(path, {".husky/_/.gitignore": "*\n"})
    write_script(path / ".husky/_" / name, f'exec sh -e "$(dirname "$0")/../{name}" "$@"')
    git(path, env, "config", "core.hooksPath", ".husky/_")


def add_submodule(path, env, name="vendor/lib"):
    """A checked-out submodule that holds `lib.py`. Returns its upstream, a bare repository."""
    source = repository(_new_directory(env) / "lib", env)
    commit(source, env, {"lib.py": "VERSION = 1\n"}, "Add the library")
    upstream = source.with_suffix(".git")
    git(source, env, "clone", "--quiet", "--bare", ".", str(upstream))
    # Git refuses a plain path as a submodule's URL. Allowing paths would hide that from the tests,
    # so the upstream is reached through another transport, as one on a server is.
    git(path, env, "config", "--global", "protocol.ext.allow", "always")
    url = "ext::git %s " + str(upstream).replace(" ", "% ")
    git(path, env, "submodule", "--quiet", "add", url, name)
    own = (":/.gitmodules", name)
    git(path, env, "-c", "core.hooksPath=/dev/null", "commit", "-qm", f"Add {name}", "--", *own)
    return upstream


def add_remote(path, env):
    """An `origin` that the current branch tracks. Returns a second clone, for `move_remote`."""
    place = _new_directory(env)
    branch = git(path, env, "branch", "--show-current")
    git(place, env, "init", "--quiet", "--bare", f"--initial-branch={branch}", "origin.git")
    git(path, env, "remote", "add", "origin", str(place / "origin.git"))
    git(path, env, "push", "--quiet", "--no-verify", "--set-upstream", "origin", branch)
    git(place, env, "clone", "--quiet", "origin.git", "clone")
    return place / "clone"


def move_remote(clone, env, files):
    """Push a commit from the second clone, which the project has not fetched. Returns it."""
    git(clone, env, "pull", "--quiet", "--ff-only")
    pushed = commit(clone, env, files, f"Change {', '.join(files)} elsewhere")
    git(clone, env, "push", "--quiet")
    return pushed


def add_packages(path, env):
    """Make the repository a monorepo of `web` and `api`. Returns `web`, the project to bind.

    The other shapes, except husky's hooks, can be added to that package too.
    """
    packages = {"web/index.js": "console.log('web');\n", "api/server.py": "PORT = 8000\n"}
    commit(path, env, packages, "Add two packages")
    return path / "web"


def write_script(file, script):
    write(file.parent, {file.name: f"#!/bin/sh\n{script}\n"})
    file.chmod(0o755)


def _new_directory(env):
    return Path(tempfile.mkdtemp(prefix="elsewhere-", dir=env["HOME"]))
