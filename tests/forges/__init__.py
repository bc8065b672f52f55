"""Forges for tests: an in-memory fake, a GitHub stand-in and a real Gitea."""
