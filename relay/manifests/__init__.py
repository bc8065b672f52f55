"""Proposes a project's commands from its manifests and lock files, without running any of it."""
