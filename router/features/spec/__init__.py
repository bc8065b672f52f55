"""spec-kit's workflow in an iteration: Claude's steps are tasks, and the gates are cards."""
