"""Changes that a feature proposes, the user approves, and the gates see through."""
