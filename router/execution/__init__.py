"""Running tasks: the queue, providers, sessions, questions and outcomes."""
