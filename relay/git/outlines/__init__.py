"""The sizes and syntax errors of Python files at a commit."""
