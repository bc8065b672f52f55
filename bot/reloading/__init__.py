"""Follows edits of the config file, so that they take effect without a restart."""
