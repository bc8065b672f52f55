"""Decides which command prefixes a shell command needs, for "always allow" and for escapes.

The card offers exactly these, and a later command is covered if all of its own are granted. A
command that has none, because something in it could change its meaning, is never covered.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from router.execution.permissions import programs, shell
from router.execution.permissions.shell import SimpleCommand

# They only read and print, whatever their options.
_FILTERS = ("head", "tail", "grep", "egrep", "wc", "cut", "tr", "cat", "echo", "true", "pwd")
# These can write a file, so they count only with these options alone.
_SORTERS, _SORTING_OPTION = ("sort", "uniq"), re.compile(r"-[cdfhinruV]+")
# Outside the sandbox, these would show any file that it hides.
_READERS = (
    *(*_FILTERS, *_SORTERS, "rg", "fgrep", "diff", "cmp", "comm", "jq", "yq", "bat", "zcat"),
    *("tac", "nl", "rev", "paste", "fold", "column", "base64", "xxd", "od", "hexdump", "strings"),
)
# Options that name another program to run, or a place to overwrite.
_RISKY_OPTION = re.compile(
    r"--?(exec|toolexec|vettool|eval|pre|shell|script-shell|node-options|upload-pack|receive-pack"
    r"|ext-diff|output|basetemp|config|compress-program|ldflags)(=.*)?",
    re.S,
)
_PLAIN_VARIABLE = re.compile(
    r"(CI|DEBUG|VERBOSE|TZ|LANG|LC_ALL|TERM|COLUMNS|PORT|(NO|FORCE)_COLOR|(NODE|APP|RAILS)_ENV"
    r"|RUST_(LOG|BACKTRACE)|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|UTF8)|GO(OS|ARCH)"
    r"|CGO_ENABLED|DOCKER_BUILDKIT|COMPOSE_PROJECT_NAME)=[\w.,:*-]*"
)
_SIMPLE_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*=[\w.,:-]*|PYTHONPATH=[\w./-]*")
# Names that choose what is loaded or run, or where it connects to.
_RISKY_VARIABLE = re.compile(
    r"(LD|DYLD|BASH|GIT|SSH|NPM|YARN|PNPM|PIP|UV|CARGO|RUSTC|RUSTUP|RUBY|PERL|JAVA|NODE|DOCKER"
    r"|COMPOSE|KUBE|AWS|MAKE|XDG|LESS|PYTHON(?!PATH=)|GO|CGO)\w*=|(ENV|IFS|PS\d|CC|CXX|CPP|AR|AS)="
    r"|(?!PYTHONPATH=)\w*(PATH|HOME|DIR|SHELL|PAGER|EDITOR|VISUAL|BROWSER|OPTS?|OPTIONS|FLAGS|PROXY"
    r"|CONFIG|RC|PLUGINS?|PRELOAD|WRAPPER|COMMAND|CMD|PROGRAM|BIN|EXEC|ASKPASS|HOST|URL)\w*="
)


def for_command(command: str, directories: Collection[str]) -> tuple[str, ...]:
    """The prefixes of a list or pipeline that names no path outside `directories`."""
    prefixes = []
    for simple in shell.parse(command) or ():
        values = (*simple.variables, *simple.words[1:])
        if not all(_is_inside(value, directories) for value in values):
            return ()
        if not all(map(_is_harmless, simple.variables)):
            return ()
        if _needs_no_grant(simple):
            continue
        if not (prefix := _prefix(_without_timeout(simple.words), may_run_scripts=True)):
            return ()
        prefixes.append(prefix)
    return tuple(dict.fromkeys(prefixes))


def for_escape(command: str, directories: Collection[str]) -> tuple[str, ...]:
    """The one prefix of a single command whose program is no script, wrapper or file reader.

    A command that names a path outside `directories` has none, since the sandbox may hide it.
    """
    match shell.parse(command):
        case [simple] if all(map(_PLAIN_VARIABLE.fullmatch, simple.variables)):
            if not all(_is_inside(word, directories) for word in simple.words[1:]):
                return ()
            prefix = _prefix(simple.words, may_run_scripts=False)
            return (prefix,) if prefix and simple.words[0].lower() not in _READERS else ()
    return ()


def are_granted(needed: Sequence[str], granted: Collection[str]) -> bool:
    """Whether there are prefixes, and each is a granted one or goes on from one."""
    return bool(needed) and all(
        any(f"{prefix} ".startswith(f"{one} ") for one in granted) for prefix in needed
    )


def _prefix(words: Sequence[str], *, may_run_scripts: bool) -> str:
    prefix = programs.prefix(words, may_run_scripts=may_run_scripts)
    if prefix is None or prefix[0] == "cd" or any(map(_RISKY_OPTION.fullmatch, words)):
        return ""
    if prefix[0].endswith("make") and not all(map(_is_make_option, words[len(prefix) :])):
        return ""
    return " ".join(prefix)


def _is_make_option(word: str) -> bool:
    """Any other argument of make is one more target, or may replace a recipe's command."""
    return bool(re.fullmatch(r"-j\d*|-[ksnB]|\d+|[A-Z_]+=\d+", word))


def _without_timeout(words: Sequence[str]) -> Sequence[str]:
    match words:
        case ["timeout", duration, *command] if re.fullmatch(r"\d+[smh]?", duration):
            return command
    return words


def _needs_no_grant(simple: SimpleCommand) -> bool:
    match simple.words:
        case ["cd", directory]:
            return bool(directory) and not directory.startswith(("-", "+"))
        case [program, *options] if program in _SORTERS:
            return all(map(_SORTING_OPTION.fullmatch, options))
    return simple.words[0] in _FILTERS


def _is_harmless(variable: str) -> bool:
    if _PLAIN_VARIABLE.fullmatch(variable):
        return True
    return bool(_SIMPLE_VARIABLE.fullmatch(variable)) and not _RISKY_VARIABLE.match(variable)


def _is_inside(word: str, directories: Collection[str]) -> bool:
    """Whether a word, read as a path or as an option with a path, stays in the directories."""
    for value in re.sub(r"^-[A-Za-z]+", "", word).split("="):
        path = PurePosixPath(value)
        if value.startswith("~") or any(re.match(r"\.(\.$|\.?[*?\[])", p) for p in path.parts):
            return False
        if path.is_absolute() and not any(map(path.is_relative_to, directories)):
            return False
    return not word.startswith("=")  # zsh reads =name as the path of a program
