"""Programs on a machine: Claude Code, probes, git worktrees and commands."""
