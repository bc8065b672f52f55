"""A host on another machine, reached through Temporal. Only this package imports `temporalio`."""
