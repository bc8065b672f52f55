"""Commands for Rust and Go projects."""

from __future__ import annotations

from relay.manifests.folder import Folder
from relay.manifests.proposal import SuggestedSettings


def propose_cargo(folder: Folder) -> SuggestedSettings | None:
    manifest = folder.document("Cargo.toml")
    if not ("package" in manifest or "workspace" in manifest):
        return None
    if not folder.is_installed("cargo"):
        return SuggestedSettings(missing=("cargo",))
    root = next((f for f in folder.upwards() if "workspace" in f.document("Cargo.toml")), folder)
    scope = " --workspace" if "workspace" in manifest else ""
    # Without a committed lock file, fetching would write one into the worktree.
    setup = "cargo fetch --locked" if root.has("Cargo.lock") else ""
    return SuggestedSettings(setup, f"cargo check{scope}", f"cargo test{scope}")


def propose_go(folder: Folder) -> SuggestedSettings | None:
    has_code = folder.matching(r"[^/]*\.go")
    root = next((f for f in folder.upwards() if f.has("go.mod")), None)
    if root is None or not (root is folder or has_code):
        return None
    if not folder.is_installed("go"):
        return SuggestedSettings(missing=("go",))
    return SuggestedSettings(
        "go mod download" if root.has("go.sum") and not root.has("vendor/modules.txt") else "",
        "go build -o /dev/null ./...",  # or a lone main package would leave its program behind
        "go test ./..." if folder.matching(r".*_test\.go") else "",
    )
