"""Finds a branch's conflicts with its base, and work that has landed already."""
