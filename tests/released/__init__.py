"""A user's state and configs as release d9e99da left them, with the scripts that record them."""
