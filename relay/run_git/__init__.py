"""The git that an agent runs in its worktree: what it ignores, and which refs it has moved."""
