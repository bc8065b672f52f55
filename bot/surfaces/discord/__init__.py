"""Discord: its events become calls on the router, and notices become its messages."""
