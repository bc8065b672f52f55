"""What a feature is made of, and what it is given to work with."""
