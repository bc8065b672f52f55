"""Rules that come from elsewhere: Canon libraries, ZIP files and instruction files."""
