"""Keeps the memory files tidy: the weekly clean-up, what it proposes, and how that is applied."""
