"""What users deal with: Discord, the terminal, the workbench, the command line and their text."""
