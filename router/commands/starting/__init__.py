"""Starting from anywhere: a new or cloned project, or a session that was begun in a terminal."""
