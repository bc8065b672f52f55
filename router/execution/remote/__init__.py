"""Tasks that run on another machine, which may be offline."""
