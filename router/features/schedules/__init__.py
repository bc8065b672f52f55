"""Requests that are sent at set times."""
