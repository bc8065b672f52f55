"""What the user has allowed beyond one call: hosts, services and commands."""
