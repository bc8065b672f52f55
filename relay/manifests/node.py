"""Commands for a project with a `package.json`, installed by npm, pnpm or yarn."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase

from relay.manifests.folder import Document, Folder
from relay.manifests.proposal import SuggestedSettings

_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
    "bun": ("bun.lock", "bun.lockb"),
}
_PNPM_BY_LOCK_VERSION = {"5": "7", "6": "8", "9": "9"}
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "workspaces")
_TEST_FILE = r"(.*/)?(__tests__/.*|[^/]*\b(test|spec)s?\b[^/]*|tests?/.*)\.[cm]?[jt]sx?"
_RUNNER_OF_TEST_FILES = re.compile(r"\b(vitest|jest|mocha|(react-scripts|craco) test)\b")
_DOES_NOTHING = re.compile(r"""\s*(echo\s+("[^"]*"|'[^']*'|[^&;|]*)|exit \d|true|&&|;|\s)*""")
_NEVER_ENDS = re.compile(
    r"--watch(All)?(?![\w=-])|--watch(All)?=true|\b(tsc|mocha|rollup|webpack)\b[^&;]* -w\b"
    r"|\b(nodemon|vitest (watch|dev))\b|--ui\b"
)
_NEEDS_MORE = re.compile(r"\b(playwright|cypress|karma|ng test|docker|sudo|electron-builder)\b")
_INSTALLS_HOOKS = re.compile(r"(git config|(npx )?lefthook install|pre-commit install)\b[^&;|]*")
_LOOPBACK = "--port $PORT --host 127.0.0.1"
# The last command of a script, and the arguments that give it a port.
_SERVERS = (
    (r"vite( dev| serve)?( -.*)?", f"{_LOOPBACK} --strictPort"),
    (r"next( dev)?( -.*)?", "--port $PORT --hostname 127.0.0.1"),
    (r"((astro|nuxt|nuxi|vitepress|react-router) dev|remix vite:dev)( .*)?", _LOOPBACK),
    (r"((ng|vue-cli-service|webpack) serve|webpack-dev-server|docusaurus start)( .*)?", _LOOPBACK),
)


@dataclass(frozen=True)
class _Installer:
    name: str
    program: str  # how to start it on this machine; empty if there is no way
    install: str

    def run(self, script: str, arguments: str = "") -> str:
        # The others would hand the `--` on to the script.
        separator = "--" if self.name == "npm" and arguments else ""
        verb = "test" if script == "test" and self.name != "bun" else f"run {script}"
        return " ".join(filter(None, (self.program, verb, separator, arguments)))


def propose(folder: Folder) -> SuggestedSettings | None:
    if not folder.has("package.json"):
        return None
    package, root = folder.document("package.json"), _workspace_root(folder)
    installer = _installer(root)
    if not (installer.program and folder.is_installed("node")):
        return SuggestedSettings(missing=("node" if installer.program else installer.name,))
    setup = _install_command(root, installer)
    if root is not folder:
        setup = f"(cd {shlex.quote(root.relative_to(folder))} && {setup})"
    elif not (any(package[key].value for key in _DEPENDENCIES) or installer.name != "npm"):
        setup = ""
    scripts = package["scripts"]
    build = _first_usable(scripts, "build", "typecheck", "type-check")
    return SuggestedSettings(
        setup,
        build and installer.run(build),
        _test(folder, scripts, installer),
        _dev(folder, scripts, installer),
    )


def _workspace_root(folder: Folder) -> Folder:
    """The folder whose lock file covers this package."""
    for above in list(folder.upwards())[1:]:
        workspaces = above.document("package.json")["workspaces"]
        patterns = workspaces.texts + workspaces["packages"].texts
        listed = re.search(
            r"^packages:(.*(\n[ \t#-].*|\n)*)", above.text("pnpm-workspace.yaml"), re.M
        )
        patterns += (
            re.findall(r"[!\w.*@][\w.*@/-]*", re.sub("#.*", "", listed[1])) if listed else []
        )
        matched = [p for p in patterns if _covers(p.lstrip("!"), folder.relative_to(above))]
        if matched and not any(pattern.startswith("!") for pattern in matched):
            return above
    return folder


def _covers(pattern: str, path: str) -> bool:
    pattern = pattern.removeprefix("./").rstrip("/")
    return fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))


def _installer(root: Folder) -> _Installer:
    declared = root.document("package.json")["packageManager"].text
    pinned = re.match(r"(npm|pnpm|yarn|bun)@(\d+\.\d+\.\d+)", declared)
    by_lock = next((name for name, locks in _LOCKS.items() if root.has(*locks)), "")
    name = (
        pinned[1] if pinned else by_lock or ("pnpm" if root.has("pnpm-workspace.yaml") else "npm")
    )
    version, is_locked = pinned[2] if pinned else "", root.has(*_LOCKS[name])
    if name == "yarn":
        return _yarn(root, version, is_locked)
    if name == "pnpm":
        lock = re.match(r"lockfileVersion: '?(\d+)", root.text("pnpm-lock.yaml"))
        version = version or _PNPM_BY_LOCK_VERSION.get(lock[1] if lock else "", "9")
        install = "install --frozen-lockfile" if is_locked else "install --no-lockfile"
        return _Installer(name, _program(root, name, f"pnpm@{version}"), install)
    program = name if root.is_installed(name) else ""
    if name == "bun":
        return _Installer(
            name, program, f"install --{'frozen-lockfile' if is_locked else 'no-save'}"
        )
    return _Installer(name, program, "ci" if is_locked else "install --no-package-lock")


def _install_command(root: Folder, installer: _Installer) -> str:
    """The install, kept from the git hooks that a `prepare` script sets: the sandbox refuses."""
    command = f"{installer.program} {installer.install}"
    prepare = root.document("package.json")["scripts"]["prepare"].text
    hooks = [_INSTALLS_HOOKS.fullmatch(part.strip()) for part in prepare.split("&&")]
    if all(hooks) and installer.name == "npm":  # `rebuild` runs every install script but that one
        return f"{command} --ignore-scripts && npm rebuild"
    if any(hooks):  # it cannot be left out, so it gets a throwaway repository
        return f'(export GIT_DIR="$(mktemp -d)/.git" && git init -q && {command})'
    return command


def _yarn(root: Folder, version: str, is_locked: bool) -> _Installer:
    if not root.has(".yarnrc.yml") and version[:2] in ("", "1."):
        install = "install --frozen-lockfile" if is_locked else "install --no-lockfile"
        return _Installer("yarn", _program(root, "yarn", "yarn@1"), install)
    if not is_locked:  # Yarn 2 and later cannot install without writing one
        return _Installer("yarn.lock", "", "")
    if "yarnPath:" in root.text(".yarnrc.yml"):  # any yarn hands over to the committed release
        program = _program(root, "yarn", "yarn@1")
    else:  # the machine's own `yarn` is usually version 1
        program = _through_npx(root, f"@yarnpkg/cli-dist@{version or 4}")
    return _Installer("yarn", program, "install --immutable")


def _program(root: Folder, name: str, package: str) -> str:
    return name if root.is_installed(name) else _through_npx(root, package)


def _through_npx(root: Folder, package: str) -> str:
    return f"npx --yes {package}" if root.is_installed("npx") else ""


def _expanded(scripts: Document, name: str) -> str:
    """A script's text, followed by that of the scripts that it calls."""
    names = [name] if name in scripts else []
    for caller in names:
        called = re.findall(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)", scripts[caller].text)
        names += [n for n in dict.fromkeys(called) if n in scripts and n not in names]
    return " && ".join(scripts[one].text for one in names)


def _first_usable(scripts: Document, *names: str) -> str:
    """The first of these scripts that does something, ends by itself, and needs only Node."""
    for name in names:
        text = _expanded(scripts, name)
        does_nothing = not _DOES_NOTHING.sub("", text, count=1)
        if not (does_nothing or _NEVER_ENDS.search(text) or _NEEDS_MORE.search(text)):
            return name
    return ""


def _test(folder: Folder, scripts: Document, installer: _Installer) -> str:
    name, arguments = _first_usable(scripts, "test", "test:ci", "test:run", "test:unit"), ""
    if not name and (
        jest := re.fullmatch(r"jest [^&;|]*?(--watch(All)?)\b[^&;|]*", scripts["test"].text)
    ):
        name, arguments = "test", f"{jest[1]}=false"
    text = _expanded(scripts, name)
    if not name or (_RUNNER_OF_TEST_FILES.search(text) and not folder.matching(_TEST_FILE)):
        return ""
    # These watch for changes unless they are told that nobody is there.
    watches = re.search(r"\bvitest\b(?! (--)?run)|\b(react-scripts|craco) test", text)
    return ("CI=true " if watches else "") + installer.run(name, arguments)


def _dev(folder: Folder, scripts: Document, installer: _Installer) -> str:
    """The script that serves the project, if it is known how it takes a port."""
    for name in ("dev", "start", "serve"):
        text = scripts[name].text
        last = re.sub(r"^(cross-env )?(\w+=\S* )*", "", text.split("&&")[-1].strip())
        if re.search(r"\bPORT=\d|[&|;]", text.replace("&&", "")):
            continue
        for pattern, arguments in _SERVERS:
            if re.fullmatch(pattern, last):
                return installer.run(name, arguments)
        if re.match(r"(react-scripts|craco) start", last):  # without CI it exits with its stdin
            return f"CI=true BROWSER=none HOST=127.0.0.1 PORT=$PORT {installer.run(name)}"
        sources = (folder.text(word) for word in last.split()[1:6])
        if re.search(r"\$\{?PORT\b", last) or any("env.PORT" in source for source in sources):
            return f"PORT=$PORT {installer.run(name)}"
    return ""
