"""Reports refs that a run has moved, and makes the merges that its sandbox would refuse."""
