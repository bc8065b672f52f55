"""Runs Claude Code with its own sandbox, set to the file limits of a workspace."""
