"""Sending notices and status messages to the user."""
