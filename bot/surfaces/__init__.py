"""The places where a user meets the router: Discord and the terminal."""
