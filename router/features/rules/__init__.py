"""A library of rules, compatible with Canon's, that is enforced on the agent's actions."""
