"""Codex, as a read-only reviewer."""
