"""Dev servers and long commands on this machine: their processes, logs and screenshots."""
