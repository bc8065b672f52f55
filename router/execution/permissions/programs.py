"""What is known about programs: which of their first words say what a command does."""

from __future__ import annotations

import re
from collections.abc import Sequence


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Their arguments are a command or a program, or decide what is destroyed or sent.
_NEVER = _names("""
    if then elif else fi for foreach select while until repeat do done end case esac function
    declare typeset local readonly mapfile readarray pushd popd shopt setopt noglob nocorrect
    . source eval exec command builtin trap alias export set unset enable hash let read printf
    test [ time coproc env sudo su doas runuser pkexec xargs nohup nice ionice timeout watch
    setsid stdbuf script flock parallel chroot nsenter unshare bwrap firejail busybox toybox
    strace ltrace gdb lldb valgrind perf taskset chrt setpriv sg newgrp arch xcrun caffeinate
    open xdg-open xvfb-run systemd-run at crontab tmux screen expect direnv dotenv cross-env mise
    asdf nix nix-shell proxychains proxychains4 hyperfine entr nodemon concurrently
    awk gawk mawk sed find fd vi vim nvim ed ex emacs less more man sqlite3 psql mysql mongosh
    redis-cli rm rmdir unlink shred mv cp ln dd install tee truncate chmod chown chgrp mkfs mount
    umount tar zip unzip patch kill pkill killall shutdown reboot
    curl wget ssh sshpass scp sftp rsync nc ncat netcat socat telnet
""")
_INTERPRETER = re.compile(
    r"(python|pypy|ipython|node|nodejs|ts-node|tsx|ruby|perl|php|lua|luajit|java|jshell|julia|r"
    r"|rscript|osascript|tclsh|pwsh|powershell|fish|(ba|z|da|k|a|c|tc|mk)?sh)[\d.]*"
)
_SCRIPT = re.compile(r"[\w./][\w./-]*\.\w+")
# These run the command that follows them, so that command is part of the prefix.
_RUNNERS = _names(
    "npx bunx uvx pnpx uv.run poetry.run pipenv.run pdm.run hatch.run pipx.run conda.run "
    "bundle.exec npm.exec npm.x pnpm.exec pnpm.dlx yarn.exec yarn.dlx bun.x"
)
# These take a script's name, but also run an installed program, as in `pnpm tsx seed.ts`.
_SCRIPT_RUNNERS = _names("pnpm yarn bun pnpm.run yarn.run bun.run")
_WRAPPERS = _names("env dotenv cross-env concurrently nodemon")
# These do too many things for their name to be a prefix.
_NEED_SUBCOMMAND = _names("""
    git gh glab docker podman kubectl helm terraform aws gcloud az systemctl launchctl brew apt
    apt-get npm pnpm yarn bun deno uv pip pip3 pipx poetry pipenv pdm hatch conda cargo rustup go
    make just task rake bundle gem dotnet mvn gradle composer swift flutter dart
    npm.run npm.run-script pnpm.run yarn.run bun.run deno.task uv.pip uv.tool docker.container
    docker.compose docker-compose docker.image docker.volume docker.system
    git.stash git.remote git.worktree gh.pr gh.issue gh.repo gh.run gh.release
""")
_RISKY_SUBCOMMANDS = _names("""
    rm rmi remove delete del destroy drop prune purge clean clear reset uninstall kill push
    publish unpublish exec eval config api apply
""")
_RISKY = _names("""
    git.checkout git.restore git.switch git.branch git.tag git.rebase git.bisect git.submodule
    git.clone git.update-ref git.symbolic-ref git.reflog git.gc git.filter-branch git.difftool
    git.mergetool git.grep git.credential docker.run docker.create docker.cp podman.run
    podman.create podman.cp podman.unshare docker.container.run kubectl.run deno.run go.run go.env
    npm.explore uv.tool.run rustup.run docker.compose.run docker-compose.run
""")
# Their first argument is a file or a pattern, even if it looks like a subcommand.
_NO_SUBCOMMAND = _names("""
    pytest py.test unittest mypy pyright pylint flake8 black isort jest vitest mocha eslint
    prettier tsc rspec phpunit ctest shellcheck ls cat head tail wc grep rg diff stat file du tree
    which mkdir touch echo jq
""")
# Allowing one of these says nothing about the program's subcommands.
_ABOUT_ITSELF = _names("--version -V -v --help -h")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9_:-]*")
_PROGRAM = re.compile(r"[\w./][\w./+-]*")


def prefix(words: Sequence[str], *, may_run_scripts: bool) -> tuple[str, ...] | None:
    """The first words of a command, if they still mean the same with other arguments.

    `may_run_scripts` accepts an interpreter with its script, a runner with its program, and a
    program in the project.
    """
    if not words or not _PROGRAM.fullmatch(words[0]):
        return None
    name = words[0].rpartition("/")[2].lower()  # macOS finds a program in any letter case
    if name in _NEVER or ("/" in words[0] and not may_run_scripts):
        return None
    if _INTERPRETER.fullmatch(name):
        return _script_prefix(words) if may_run_scripts else None
    length = 1
    while name not in _RUNNERS:
        following = words[length] if length < len(words) else ""
        runs_code = following in _WRAPPERS or _INTERPRETER.fullmatch(following)
        if name in _SCRIPT_RUNNERS and runs_code:
            break
        if following in _ABOUT_ITSELF and name not in _NO_SUBCOMMAND:
            return None
        if name in _NO_SUBCOMMAND or not _SUBCOMMAND.fullmatch(following):
            return None if name in _NEED_SUBCOMMAND else tuple(words[:length])
        name, length = f"{name}.{following}", length + 1
        if name not in _RUNNERS and (following in _RISKY_SUBCOMMANDS or name in _RISKY):
            return None
        if name not in _RUNNERS and name not in _NEED_SUBCOMMAND:
            return tuple(words[:length])
    return _with_inner_prefix(words, length) if may_run_scripts else None


def _script_prefix(words: Sequence[str]) -> tuple[str, ...] | None:
    match words:
        case [interpreter, "-m", *_] if "python" in interpreter:
            return _with_inner_prefix(words, 2)
        case [interpreter, "--test", *_]:
            return (interpreter, "--test")
        case [_, script, *_] if _SCRIPT.fullmatch(script):
            return _with_inner_prefix(words, 1)
    return None


def _with_inner_prefix(words: Sequence[str], length: int) -> tuple[str, ...] | None:
    inner = prefix(words[length : length + 6], may_run_scripts=True)
    return inner and (*words[:length], *inner)
