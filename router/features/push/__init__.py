"""`!push`: publishes a base branch, once the user has seen which commits that sends."""
