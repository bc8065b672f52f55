"""Proposes the settings that make a project ready to run, and has the `!setup` command."""
