"""What the user can do with a result: read its changes, and press its buttons."""
