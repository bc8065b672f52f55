"""`hermes-router doctor` and its checks."""
