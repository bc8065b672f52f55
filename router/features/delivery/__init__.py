"""Takes an iteration's work from Claude's `deliver` call to a merge.

`commands.py` records a pending review or finish, `worker.py` runs the closing check and the review,
and `landing/` merges through the gates. `lifecycle.py` has the states. Claude writes all documents.
"""
