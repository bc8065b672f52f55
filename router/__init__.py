"""Decisions and state: projects, iterations, sessions, tasks, questions, providers, outbox."""
