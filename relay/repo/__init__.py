"""A project's git repository, on any machine: its interface and its results."""

from relay.repo.interface import GitRepo
from relay.repo.remotes import (
    MAX_SCANNED_FILE_MB,
    MOST_LISTED_COMMITS,
    FetchFault,
    Outgoing,
    OutgoingCommit,
    Push,
    PushFault,
    PushRefusal,
    RemoteLogin,
    SecretPlace,
    Upstream,
)
from relay.repo.results import (
    MAX_CHECKPOINT_FILE_MB,
    MAX_CHECKPOINT_FILES,
    MAX_CHECKPOINT_MB,
    BranchStatus,
    Checkpoint,
    Conflict,
    MergePreview,
    MovedRef,
    Outline,
    PutBack,
)

__all__ = [
    "MAX_CHECKPOINT_FILES",
    "MAX_CHECKPOINT_FILE_MB",
    "MAX_CHECKPOINT_MB",
    "MAX_SCANNED_FILE_MB",
    "MOST_LISTED_COMMITS",
    "BranchStatus",
    "Checkpoint",
    "Conflict",
    "FetchFault",
    "GitRepo",
    "MergePreview",
    "MovedRef",
    "Outgoing",
    "OutgoingCommit",
    "Outline",
    "Push",
    "PushFault",
    "PushRefusal",
    "PutBack",
    "RemoteLogin",
    "SecretPlace",
    "Upstream",
]
