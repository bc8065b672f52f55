"""Records how each turn of an iteration found and left its files and its conversation."""
