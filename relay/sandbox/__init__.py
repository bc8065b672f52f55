"""Confines the commands that run in a worktree."""
