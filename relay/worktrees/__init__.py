"""Making and removing the worktrees of iterations, subagents and checks."""
