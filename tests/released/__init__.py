"""A user's state as release d9e99da left it. `record` writes `state/`, and `load` reads it."""
