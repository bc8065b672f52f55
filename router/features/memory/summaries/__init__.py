"""Summaries of the history: of a topic, for Claude, and of a period, read in stages."""
