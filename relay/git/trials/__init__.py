"""Makes merge and revert commits in a throwaway worktree, before any branch moves."""
