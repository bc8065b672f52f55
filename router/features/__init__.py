"""The optional parts of the router. They use the core through `router.api` alone."""
