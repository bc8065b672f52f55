"""Turns a rendered message's text and controls into what Discord can show."""
