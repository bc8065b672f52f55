"""Claude Code: its command line, its wire format and its errors."""
