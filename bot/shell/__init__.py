"""The subcommands of `hermes-router`, one to a module. Each `main` returns an exit status."""
