"""The pages of what an iteration has made: its changes, documents, deliverables and screenshots."""
