"""The one list of what waits for the user and what is under way, and its command."""
