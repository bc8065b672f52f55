"""`!undo` takes back a turn's files and conversation, and `!redo` brings them back."""
