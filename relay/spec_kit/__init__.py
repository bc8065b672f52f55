"""Runs spec-kit's `specify`, always outside the worktree: its workflow engine and its set-up."""
