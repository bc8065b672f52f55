"""Runs a project's `setup` beside the agent, whose commands and edits wait for it."""
