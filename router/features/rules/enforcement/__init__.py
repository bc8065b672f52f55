"""Checks the agent's tool calls against the rules, and records each hit."""
