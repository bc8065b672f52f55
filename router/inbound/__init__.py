"""Handling the user's messages, in order and once each."""
