"""Lands an iteration through a pull request: `landing = "pull_request"`.

A change that passes the gates leaves the pipeline as PROPOSED, so it holds up no other. `worker.py`
then pushes it and follows the pull request, and hands the change back when that is merged.
"""
