"""Where work starts from: a new or cloned project, a package, or work begun in a terminal."""
