"""A project's repository: its branches, commits, diffs and merges."""
