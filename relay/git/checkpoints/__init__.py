"""Keeps a working tree's state in a private ref, and puts it back."""
