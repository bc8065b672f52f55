"""Reflection by a Hindsight server."""
