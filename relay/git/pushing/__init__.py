"""Publishing commits: what a push would send, the secrets in it, and the push itself."""
