"""Decides how the router runs a worktree's own code: its set-up, checks, jobs and hooks."""
