"""What git does with a remote: fetching, comparing and pushing."""
