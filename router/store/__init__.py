"""The SQLite file. All SQL is here, or in a feature's own store module."""
