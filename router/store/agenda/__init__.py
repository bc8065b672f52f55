"""The tables and queries behind the list of what waits for the user."""
