"""Reads an iteration's changes and files as they are, with or without its worktree."""
