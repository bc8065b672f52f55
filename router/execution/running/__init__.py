"""The parts of one run, which `router.execution.runner` puts together."""
