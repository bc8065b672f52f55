"""What stands between a branch and its base: conflicts, and work that has landed already."""
