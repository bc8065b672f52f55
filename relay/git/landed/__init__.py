"""Compares an iteration with its base: what has landed there already, and what would conflict."""
