"""The types that a feature is built from, and the context that it runs in."""
