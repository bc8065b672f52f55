"""Gives Claude Code a copy of a project's configuration, in which no program runs unconfined.

Claude Code starts a project's hooks, MCP servers and credential helpers outside its sandbox, and
they run files that the agent can edit. `CLAUDE_CODE_SHELL_PREFIX` would not confine them all: it
misses helpers and hooks that have `args`.
"""
