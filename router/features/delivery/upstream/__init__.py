"""Keeps iterations on the newer of a base and its upstream, and merges the two on request."""
