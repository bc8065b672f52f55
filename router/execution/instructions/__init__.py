"""Keeps a session's system prompt and tools fixed, so that the provider's cache stays valid."""
