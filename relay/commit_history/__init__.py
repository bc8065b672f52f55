"""Reading a project's commits for an agent that has no shell."""
