"""What comes from Discord: live events, interactions, and what was missed while offline."""
