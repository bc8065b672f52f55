"""The one message that shows a delivery's review, gates and merge."""
