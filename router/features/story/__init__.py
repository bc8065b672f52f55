"""Reads an iteration's history as a story, for the workbench. It writes nothing."""
