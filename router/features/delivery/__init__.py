"""From request to merged. The router checks and carries; it never plans or writes documents."""
