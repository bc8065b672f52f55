"""Checks, applies and if need be undoes any kind of change.

The four gates are snapshot, load, smoke and observe. Other features use `api.py` and `changes.py`.
"""
