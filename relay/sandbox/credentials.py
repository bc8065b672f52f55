"""Knows where programs keep their users' credentials: in which files and in which variables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from relay.secrets.env_values import secrets_in

_IN_HOME = """
    .ssh .gnupg .password-store .netrc .authinfo .authinfo.gpg .git-credentials
    .git-credential-cache .aws .azure .oci .aliyun .tccli .ossutilconfig .s3cfg .boto .gsutil
    .kube .docker .vault-token .terraformrc .terraform.d/credentials.tfrc.json
    .pulumi/credentials.json
    .fly/config.yml .netlify .wrangler .pgpass .my.cnf .mylogin.cnf .pypirc .gem/credentials
    .cargo/credentials .cargo/credentials.toml .composer/auth.json .huggingface
    .claude.json .claude.json.backup .codex .gemini .bash_history .zsh_history .mozilla
    Library/Keychains Library/Cookies
""".split()  # noqa: SIM905
# By the variable that moves a directory: where it is otherwise, and the stores in it.
_IN_DIRECTORIES = {
    "XDG_CONFIG_HOME": (
        ".config",
        "gh hub glab-cli tea github-copilot git/credentials gcloud doctl hcloud rclone op sops "
        "containers/auth.json helm/registry pypoetry/auth.toml composer/auth.json anthropic "
        "configstore netlify .wrangler google-chrome chromium",
    ),
    "XDG_DATA_HOME": (".local/share", "keyrings kwalletd python_keyring uv/credentials"),
    "XDG_CACHE_HOME": (".cache", "git/credential huggingface/token huggingface/stored_tokens"),
    "CARGO_HOME": (".cargo", "credentials credentials.toml"),
    # Not the whole directory: commands need its shell snapshots, skills and plugins.
    "CLAUDE_CONFIG_DIR": (
        ".claude",
        ".credentials.json .claude.json settings.json settings.local.json backups projects "
        "history.jsonl file-history sessions todos debug paste-cache ide",
    ),
}
# Variables whose value is the path of a store, or of a socket that acts for the user.
_PATH_VARIABLES = """
    CODEX_HOME GNUPGHOME PASSWORD_STORE_DIR NETRC GH_CONFIG_DIR GLAB_CONFIG_DIR DOCKER_CONFIG
    KUBECONFIG AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE
    AZURE_CONFIG_DIR CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS REGISTRY_AUTH_FILE PGPASSFILE
    SSH_AUTH_SOCK
""".split()  # noqa: SIM905

_SECRET_NAME = re.compile(
    r"SECRET|PASS(WORD|WD|PHRASE)|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|TOKEN(_|$)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|COOKIE|DSN)$|_PWD$|^ANTHROPIC_CUSTOM_HEADERS$"
    r"|^(SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS)$|ASKPASS$"
)
# Without these a command has no network or no tools, whatever their values look like.
_NEEDED_NAME = re.compile(r"((HTTPS?|ALL|NO)_PROXY|PATH|HOME|PWD|TMPDIR)")


def stores(home: Path, environ: Mapping[str, str]) -> Iterator[str | Path]:
    """The usual credential stores, both in their default places and where variables move them."""
    yield from (f"{home}/{name}" for name in _IN_HOME)  # a `Path` for each would cost milliseconds
    for variable, (default, names) in _IN_DIRECTORIES.items():
        for directory in (home / default, *_paths(environ, variable)):
            yield from (f"{directory}/{name}" for name in names.split())
    for variable in _PATH_VARIABLES:
        yield from _paths(environ, variable)


def is_secret(name: str, value: str) -> bool:
    """Whether a variable holds a secret or leads to one, by its name or by its value."""
    if _NEEDED_NAME.fullmatch(name.upper()):
        return False
    if _SECRET_NAME.search(name.upper()):
        return True
    return not value.startswith("/") and bool(secrets_in(f"{name}={value}\n"))


def _paths(environ: Mapping[str, str], variable: str) -> list[Path]:
    return [Path(path) for path in environ.get(variable, "").split(":") if path.startswith("/")]
