"""The core's own commands, buttons and agent tools."""
