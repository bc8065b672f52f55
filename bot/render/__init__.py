"""Every word that a user reads, in each language, and how a notice is laid out with them."""
