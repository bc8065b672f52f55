"""Trying another way: forking an iteration, and abandoning one."""
