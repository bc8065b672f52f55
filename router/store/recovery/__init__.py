"""Backups, restored databases, damaged rows and a clock that was set back."""
