"""People: Discord, the terminal, the command line, and all wording."""
