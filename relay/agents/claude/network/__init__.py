"""The hosts and local services that sandboxed commands may reach."""
