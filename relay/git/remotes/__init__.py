"""Connects to a remote, and fetches and compares the branch that a base tracks."""
