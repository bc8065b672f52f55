"""The workbench: a read-only view of the router, for a browser, a monitor and Prometheus."""
