"""Runs programs on a machine: Claude Code, provider probes, git and shell commands."""
