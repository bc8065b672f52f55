"""A host on another machine, reached through Temporal. Only this package imports `temporalio`.

The worker runs each call itself and keeps its output. Temporal only carries short exchanges, on
the task queue `hermes-NAME`, so none of its timeouts or retries can end a run or repeat it. The
router stores how far it has read in the same transaction as each event's effect.
"""
