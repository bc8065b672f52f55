"""Kills the real bot at random and counts the harm: to `messages`, or to a project's `files`."""
