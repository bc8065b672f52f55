"""Jobs: dev servers and commands that outlast a turn, and screenshots of their pages."""
