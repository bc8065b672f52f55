"""The coding agents that a host can run, and what their providers' errors mean."""
