"""Changes that a feature proposes, the user approves, and the gates apply.

Other features use `api.py`, and implement `ProposalAction` for each kind of change.
"""
