"""The layouts of the notices of each feature in `router/features/`."""
