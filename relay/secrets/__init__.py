"""Recognising secrets: in env files, by their fingerprints, and by their shapes."""
